"""Train a small chat model for good and different answers, beside one trained for quality alone.

    pip install trl
    python examples/train_for_diversity.py --minutes 30

Both runs take the same number of GRPO steps on the same prompts. The untrained model and the two
trained ones then answer prompts that neither run saw, and manyref compares them. A model wrote the
lists of things below.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import torch
from datasets import Dataset
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback, set_seed
from trl import GRPOConfig, GRPOTrainer

import manyref

SEEN = """a fruit, a country, a colour, a sport, a bird, a job, a drink, a tree, a language, a tool,
a city in Europe, a farm animal, a board game, a school subject, a metal, a dessert, a river, a spice,
a famous painter, a piece of furniture, a kind of weather, a dance, a body part, a girl's name,
a car maker, a sea creature, a holiday, a kind of cheese, a shape, an emotion, a month, a superhero,
a breakfast food, a kitchen utensil, a famous writer, a country in Africa, a gemstone, a reptile,
a means of transport, a kind of music, a room in a house, a toy, a herb, a currency, a Greek god,
a fairy tale, a kind of hat, a nut"""
UNSEEN = """a vegetable, a musical instrument, a flower, an insect, a planet, a dog breed, a hobby,
a city in Asia, a piece of clothing, a famous scientist, a programming language, a mountain, a fish,
a boy's name, a US state, a chemical element, a kind of pasta, a wild animal, a famous composer,
an island, a day of the week, a household appliance, a film genre, a kind of soup, a card game,
a mythical creature, a fabric, a dinosaur, a country in South America, a kind of shoe"""

GROUP = 8  # answers per prompt, in training and in the test
PROMPTS_PER_STEP = 2
MAX_TOKENS = 14
TEMPERATURE = 0.7
TRAINED_LAYERS = 8  # the top ones. Leaving the others in bf16 makes a step much cheaper
TRAINING_SHARE = 0.42  # of the time, for each run. The test takes the rest
ON_GPU = torch.cuda.is_available()


class StopAfter(TrainerCallback):
    def __init__(self, seconds):
        self.deadline = time.monotonic() + seconds

    def on_step_end(self, args, state, control, **_):
        if time.monotonic() > self.deadline:
            control.should_training_stop = True


def chats(things):
    system = {"role": "system", "content": "Answer in a few words."}
    return [
        [system, {"role": "user", "content": f"Name {thing.strip()}."}]
        for thing in things.split(",")
    ]


def load(name):
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16).requires_grad_(False)
    model.model.layers[-TRAINED_LAYERS:].float().requires_grad_(True)
    return model


def train(name, weight, steps, callbacks):
    """The trained model, and the number of steps that it took."""
    with tempfile.TemporaryDirectory() as folder:
        config = GRPOConfig(
            folder,
            max_steps=steps,
            num_generations=GROUP,
            per_device_train_batch_size=GROUP * PROMPTS_PER_STEP,
            max_completion_length=MAX_TOKENS,
            temperature=TEMPERATURE,
            learning_rate=1e-4,
            lr_scheduler_type="constant",
            bf16=True,
            use_cpu=not ON_GPU,
            gradient_checkpointing=False,
            logging_steps=5,
            disable_tqdm=True,
            save_strategy="no",
            report_to="none",
        )
        trainer = GRPOTrainer(
            load(name),
            reward_funcs=manyref.reward_function(weight=weight),
            args=config,
            train_dataset=Dataset.from_dict({"prompt": chats(SEEN)}),
            callbacks=callbacks,
        )
        trainer.train()
    return trainer.accelerator.unwrap_model(
        trainer.model, keep_fp32_wrapper=False
    ), trainer.state.global_step


def answers(system, model, tokenizer):
    """A row for each unseen prompt, with answers sampled as in training."""
    set_seed(0)
    model.eval().to("cuda" if ON_GPU else "cpu", torch.bfloat16)
    asked = chats(UNSEEN)
    prompts = tokenizer.apply_chat_template(
        asked, add_generation_prompt=True, padding=True, return_tensors="pt"
    ).to(model.device)
    sampling = {"do_sample": True, "temperature": TEMPERATURE, "top_k": 0}
    written = model.generate(
        **prompts, **sampling, num_return_sequences=GROUP, max_new_tokens=MAX_TOKENS
    )
    new_tokens = written[:, prompts["input_ids"].shape[1] :]
    texts = tokenizer.batch_decode(new_tokens, skip_special_tokens=True)
    for n, chat in enumerate(asked):
        outputs = texts[n * GROUP : (n + 1) * GROUP]
        yield {"system": system, "source": chat[-1]["content"], "outputs": outputs}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--minutes", type=float, default=30, help="the time for everything")
    parser.add_argument("--steps", type=int, help="the steps of each run, in place of a time")
    parser.add_argument("--answers", type=Path, help="save the answers, for `manyref score`")
    arguments = parser.parse_args()

    name, tokenizer = (
        arguments.model,
        AutoTokenizer.from_pretrained(arguments.model, padding_side="left"),
    )
    rows = list(answers("untrained", load(name), tokenizer))
    clock = [] if arguments.steps else [StopAfter(60 * arguments.minutes * TRAINING_SHARE)]
    model, steps = train(name, weight=0.5, steps=arguments.steps or 10**6, callbacks=clock)
    rows += answers("quality and diversity", model, tokenizer)
    model, _ = train(name, weight=0, steps=steps, callbacks=[])
    rows += answers("quality alone", model, tokenizer)

    if arguments.answers:
        arguments.answers.write_text("".join(json.dumps(row) + "\n" for row in rows))
    for row in rows[:: len(chats(UNSEEN))]:
        print(f"{row['system']}: {row['source']} {row['outputs']}")
    comparison = manyref.compare(rows, ["quality", "modes"])
    print(f"\nAfter {steps} steps, on unseen prompts:\n{comparison}\n")
    for metric in ("quality", "modes"):
        for other in ("quality alone", "untrained"):
            test = comparison.test("quality and diversity", other, metric)
            interval = f"{test.low:+.3f} to {test.high:+.3f}"
            print(f"{metric}, with diversity less {other}: {test.difference:+.3f} ({interval})")


if __name__ == "__main__":
    main()
