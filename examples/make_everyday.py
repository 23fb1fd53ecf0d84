"""Write everyday.jsonl: a small model answers everyday questions, decoded in four ways.

The questions and references were written for this example, by a language model.
"""

import json
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SYSTEMS = {
    "beam": {"num_beams": 3, "do_sample": False},
    "temperature-0.5": {"do_sample": True, "temperature": 0.5},
    "temperature-1.0": {"do_sample": True, "temperature": 1.0},
    "temperature-2.0": {"do_sample": True, "temperature": 2.0},
}
QUESTIONS = """
home | Why might a kitchen floor be wet? | Someone may have spilled a drink. | The pipe under the sink could be leaking. | The floor has just been mopped.
home | Why might a lamp not turn on? | The bulb may have burned out. | The lamp could be unplugged. | There might be a power cut.
home | Why might a house feel cold? | The heating may be broken. | A window could have been left open. | The walls are poorly insulated.
home | Why might a houseplant wilt? | It is not getting enough water. | It may need more sunlight. | Pests could be eating its roots.
home | Why might a cake come out flat? | The baking powder was too old. | The oven was not hot enough. | The batter was mixed for too long.
home | Why might a dog bark at night? | It may hear a stranger outside. | It could be lonely or anxious. | It might be hungry.
home | Why might a baby cry? | The baby may be hungry. | The baby is tired and needs to sleep. | The baby might have a wet diaper.
home | Why might someone sleep badly? | They may be stressed about work. | They drank coffee late in the day. | Their bedroom could be too noisy.
home | Why might a phone battery drain quickly? | Too many apps are running in the background. | The screen may be set too bright. | The battery is old and worn out.
home | Why might someone move to a new house? | They need more space for their family. | They found a job in another city. | Their rent has become too expensive.
home | Why might a smoke alarm beep? | Its battery is running low. | There could be a fire in the house. | Steam from cooking may have set it off.
home | Why might someone learn to cook? | They want to eat healthier meals. | Cooking at home saves money. | They enjoy making food for friends.
town | Why might a train be late? | Bad weather may have slowed it down. | There could be a signal failure on the line. | The engine might have broken down.
town | Why might a shop be closed? | It may be a public holiday. | The shop is being renovated. | The owner could be ill.
town | Why might someone cycle to work? | Cycling is good exercise. | It is cheaper than driving a car. | They want to protect the environment.
town | Why might a road be blocked? | There may have been an accident. | Workers are repairing the road. | A tree has fallen across it.
town | Why might someone visit a library? | They want to borrow a book. | They need a quiet place to study. | They may want to use a computer.
town | Why might a restaurant be empty? | The food there may be bad. | Its prices are too high. | It could be too early for dinner.
town | Why might a car not start? | The battery may be dead. | It could be out of fuel. | The starter motor might be broken.
town | Why might a student miss a class? | The student may be sick. | They overslept that morning. | They could have a family emergency.
town | Why might a football match be cancelled? | Heavy rain may have flooded the pitch. | Too many players are injured. | The police might fear for the crowd's safety.
town | Why might someone quit a job? | They were offered better pay elsewhere. | They do not get along with their boss. | They want more time with their family.
town | Why might a crowd gather in a square? | People may be protesting. | A band is giving a concert. | It could be market day.
town | Why might someone carry an umbrella? | They expect it to rain. | They want shade from the sun. | They are returning it to a friend.
"""


def main():
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    torch.manual_seed(0)
    with Path(__file__).with_name("everyday.jsonl").open("w", encoding="utf-8") as file:
        for system, settings in SYSTEMS.items():
            for number, line in enumerate(QUESTIONS.strip().splitlines(), 1):
                topic, source, *references = line.split(" | ")
                chat = [
                    {"role": "user", "content": f"{source} Give one reason, in one short sentence."}
                ]
                prompt = tokenizer.apply_chat_template(
                    chat, add_generation_prompt=True, return_tensors="pt"
                )
                sampled = {"top_k": 0, "top_p": 0.9} if settings["do_sample"] else {}
                generated = model.generate(
                    **prompt,
                    **settings,
                    **sampled,
                    num_return_sequences=3,
                    max_new_tokens=32,
                    stop_strings=["."],
                    tokenizer=tokenizer,
                )
                answers = generated[:, prompt["input_ids"].shape[1] :]
                outputs = [
                    text.strip()
                    for text in tokenizer.batch_decode(answers, skip_special_tokens=True)
                ]
                row = {"id": str(number), "system": system, "topic": topic, "source": source}
                file.write(json.dumps(row | {"references": references, "outputs": outputs}) + "\n")


if __name__ == "__main__":
    main()
