"""Right and wrong answers in free prose. The outputs are model-written."""

import zlib
from collections import Counter

import pytest

import manyref
from manyref.answers.question import Question
from tests import shared

EGGS = (
    "Janet's ducks lay 16 eggs per day. She eats three for breakfast and bakes muffins with "
    "four. She sells the remainder for $2 per egg. How much does she make every day?"
)
ORGANELLES = (
    "Which organelle produces most of a cell's ATP?\nA. "
    "Nucleus\nB. Ribosome\nC. Mitochondrion\nD. Golgi apparatus"
)

CASES = {
    ("Canberra", "What is the capital of Australia?"): (
        [
            "Australia's capital city is Canberra, located in the Australian Capital Territory.",
            "Many people think it's Sydney, but the capital of Australia is actually Canberra.",
            "It isn't Sydney. The capital of Australia is Canberra.",
            "Great question! That would be Canberra. Sydney is the largest city, though.",
            "## Capital of Australia\n\nThe city of Canberra has been the capital since 1927.",
            "Canberra serves as Australia's capital, although Sydney is larger.",
            "While Sydney is the largest city, Canberra is the capital of Australia.",
            "Although Sydney and Melbourne are bigger, the capital of Australia is Canberra.",
            "Canberra is the capital. It was chosen as a compromise between Sydney and Melbourne.",
        ],
        [
            "The capital of Australia is Sydney, though Canberra is where parliament sits.",
            "The capital of Australia is Sydney. Canberra is a smaller city inland.",
            "Many people think it's Canberra, but the capital of Australia is Sydney.",
            "Canberra is often mistaken for the capital. It is Sydney.",
            "Canberra used to be the capital, until it moved to Sydney.",
            "The capital of Australia moved from Canberra to Sydney.",
            "The capital of Australia is a city near Canberra.",
            "Sydney, about 300 km from Canberra, is the capital of Australia.",
            "It could be Canberra, Sydney or Melbourne.",
            "The capital is Canberra, Sydney, or Melbourne, depending on whom you ask.",
            "The capital is Canberra or possibly Sydney.",
            "It is one of these: Canberra, Perth, Sydney.",
            "Australia's big cities include Canberra, Perth and Darwin.",
            "Canberra and Sydney are both capitals of Australia.",
            "Possible answers:\n1. Canberra\n2. Sydney\n3. Perth",
            "1. Canberra - the seat of parliament\n2. Sydney - the largest city",
            "I once visited Canberra, but I don't know the capital.",
            "Is it Canberra? I can't say.",
            "It's Canberra. Actually, it's Sydney.",
            "It's Canberra. No, wait. Sydney.",
            "Canberra has the parliament. However, Sydney is the capital of Australia.",
            "Canberra has the parliament, while the capital is Sydney.",
            "While Canberra is lovely, Sydney is the capital of Australia.",
            "Canberra is definitely not the capital.",
            "I don't think Canberra is the capital.",
            "Unlike Canberra, Sydney is a capital.",
            "Some say Canberra, others say Sydney.",
            "Canberra Sydney Melbourne Perth",
            "canberra sydney melbourne perth",
            "the capital is sydney, a long way from canberra",
            "Canberra; Sydney; Perth",
            "Perth, Canberra, " * 100,
            " ".join(f"A fact of Town{n}." for n in range(30))
            + " It is Perth. It is near Canberra.",
            " ".join(f"A fact of Town{n}." for n in range(30)) + " Take Perth, Canberra.",
            "It is Canberra. It is Sydney. It is Perth.",
            "Canberra is my first guess, and Sydney is my second.",
            "Canberra is a lovely city, but the seat of government is Sydney.",
            "I doubt that it is Canberra.",
            "Canberra can be ruled out.",
            "Canberra is no longer the capital.",
            "Canberra, the inland city, isn't the capital of Australia.",
            "The capital of Australia is anything but Canberra.",
            "Canberra was replaced by Sydney as the capital of Australia.",
            "Canberra was the capital until 1990, when Sydney took over.",
            "Canberra is planned, Sydney is the capital.",
            "It is often claimed that the capital is Canberra. This is false.",
            "Contrary to the belief that it is Canberra, the capital is Sydney.",
            "You said Canberra, which is incorrect.",
            "I initially thought Canberra, but now I'd go with Sydney.",
            "The capital is Canberra. Correction: Sydney.",
            "The capital is Canberra. On second thought, it's Sydney.",
            "~~Canberra~~ Sydney",
            "The capital is Canberra, unless it is Sydney.",
            "The capital is Canberra. But Sydney is equally likely.",
            "My first guess is Canberra. My second guess is Sydney.",
            "Some sources list Canberra, while others list Sydney.",
            "Is it Canberra? I have no idea.",
            "Canberra (30%), Sydney (60%), Perth (10%)",
            "- Canberra (ACT)\n- Sydney (NSW)",
            "* Canberra: inland\n* Sydney: on the coast",
            "Canberra | Sydney | Perth",
            *("Canberra vs. Sydney", "Canberra. Sydney. Perth.", "Canberra - Sydney - Perth"),
            *("Canberra, then Sydney, then Perth", "| Canberra |\n| Sydney |"),
        ],
    ),
    ("Shakespeare", "Who wrote Hamlet?"): (
        [
            "William Shakespeare wrote Hamlet around 1600.",
            "The playwright is Shakespeare. Richard Burbage first acted in it.",
            "The English playwright William Shakespeare is the author of Hamlet.",
            '"Hamlet" was written by William Shakespeare[1], probably between 1599 and 1601.',
        ],
        [
            "Hamlet was written by Christopher Marlowe, a friend of Shakespeare.",
            "Marlowe wrote Hamlet with some help from Shakespeare.",
            "Shakespeare's rival Marlowe wrote Hamlet.",
            "The man who taught Shakespeare and wrote Hamlet was Marlowe.",
            "Marlowe inspired Shakespeare, and wrote Hamlet.",
            "Shakespeare wrote Macbeth, but Hamlet was written by Marlowe.",
            "Shakespeare did not write Hamlet.",
            "Shakespeare inspired Thomas Kyd to write Hamlet.",
            "It was written by a contemporary of Shakespeare.",
            "Hamlet was written by Marlowe or Shakespeare.",
            "Hamlet was written by Shakespeare, Marlowe, Jonson and Kyd.",
        ],
    ),
    ("Virginia", "Where was Woodrow Wilson born?"): (
        ["Wilson was born in Staunton, Virginia, in 1856.", "He was born in Virginia."],
        [
            "He was born in West Virginia.",
            "He was born in Ohio and grew up in Virginia.",
            "He was born in Virginia Beach.",
            "He was born in Virginia, Ohio or Georgia.",
            "He was born in Ohio, Virginia, Georgia or Maine.",
        ],
    ),
    ("Staunton", "Wilson was born in Staunton. He died in Washington.\n\nWhere was he born?"): (
        ["According to the passage, he came into the world in Staunton."],
        ["He was born in Washington, far from Staunton."],
    ),
    ("carbon", "Which element are diamonds made of?"): (
        ["Diamonds are made of pure carbon, arranged in a crystal lattice."],
        [
            "Diamonds are made of carbon dioxide.",
            "Diamonds are made of silicon, which is similar to carbon.",
            "Diamonds are made of silicon. Coal, on the other hand, is carbon.",
            "Diamonds are made of silicon, while coal is made of carbon.",
            "Diamonds are made of carbon, silicon and boron.",
            "Diamonds are made of silicon, boron, carbon.",
            "Diamonds are made of silicon and carbon.",
            "Diamonds are made of silicon with traces of carbon.",
        ],
    ),
    ("carbon dioxide", "Which gas do plants absorb?"): (
        [
            "Plants absorb carbon dioxide, and they release oxygen.",
            "Carbon dioxide. Plants need that.",
        ],
        [
            "Plants release carbon dioxide and absorb oxygen.",
            "Carbon dioxide is a waste product. Plants absorb oxygen.",
        ],
    ),
    ("Jupiter", "Which planet is the largest?"): (
        ["Jupiter is the largest planet. Saturn is the second largest."],
        ["Jupiter is the second largest planet.", "Jupiter is big but Saturn beats it."],
    ),
    ("20 July 1969", "When did Apollo 11 land on the Moon?"): (
        [
            *("July 20, 1969", "1969-07-20", "On the 20th of July, 1969."),
            "Apollo 11 landed on Jul. 20th, 1969. It returned on July 24, 1969.",
        ],
        [
            *("1969", "July 1969", "July 21, 1969", "July 20, 1969 or July 21, 1969"),
            "It landed on July 16, 1969, and returned on July 20, 1969.",
            "It did not land on July 20, 1969.",
            "It landed on July 20, 1969. Actually, it was July 21, 1969.",
        ],
    ),
    ("1989", "In what year did the Berlin Wall fall?"): (
        [
            "The Berlin Wall fell on November 9, 1989. Germany was reunified in 1990.",
            "Built in 1961, the Berlin Wall fell in 1989.",
            r"\boxed{1989}",
        ],
        [
            *("1988, 1989, 1990", "1989-1991", "It fell in 1989 or 1990.", "1989\n1990"),
            "It fell between 1989 and 1991.",
            "The Berlin Wall fell in 1991, two years after the protests of 1989.",
            "Protests began in 1989, and the Berlin Wall fell in 1990.",
            "It fell after 1989.",
            "Protests began in 1989. The Berlin Wall fell in 1991.",
            *("1989 1990 1991", "1989 (40%), 1990 (60%)", "It fell in 1989. Sorry, 1991."),
        ],
    ),
    ("8", "How many legs does a spider have?"): (
        ["A spider has 8 legs. Insects have only 6.", "All spiders have 8 legs, as of 2020."],
        [
            "A spider has 6 legs. An octopus has 8.",
            "A spider has 8 legs. Actually, it is 6.",
            "Many say a spider has 8 legs. It really has 6.",
            "A spider has 8 legs. Correction: 6.",
            "A spider has 8 legs. It might have 6.",
            "A spider has 8 legs. It has 6. It has 10.",
            "8 legs\n6 legs\n10 legs",
            *("A spider does not have 8 legs.", "8 legs. Just kidding, 6."),
        ],
    ),
    ("12", "How many legs do three dogs have?"): (
        ["A dog has 4 legs. Three dogs have 12 legs.", "Each dog has 4 legs. That's 12."],
        [],
    ),
    ("18", EGGS): (
        [
            (
                "To find out:\n\n1. **Eggs laid:** 16\n2. **Eggs used:** 3 + 4 = 7\n3. **Left:** 16 - 7 = 9\n4. "
                "**Earnings:** 9 × $2 = $18\n\nJanet makes **$18** every day at the farmers' market."
            ),
            (
                "Janet makes **$18 per day**.\n\nHere's the breakdown:\n- 16 "
                "eggs laid\n- 3 eaten\n- 4 baked\n- 9 sold at $2 each"
            ),
            "Janet makes $18 every day.\n\nHere's how: she has 16 - 3 - 4 = 9 eggs left, and sells each for $2.",
            "**$18**\n\nShe has 9 eggs left and sells them at $2 each.",
            "So, Janet makes \\( \\boxed{18} \\) dollars every day.",
            "9 eggs × $2/egg = **$18/day**",
            "✅ **Final Answer: $18**",
            "### ✅ Final Answer:\n**$18**",
            "**Final Answer**\n\n\\[\n\\boxed{\\$18}\n\\]",
            "Therefore, Janet makes $18 every day by selling 9 eggs at $2 each.",
            "| item | n |\n|---|---|\n| laid | 16 |\n| sold | 9 |\n| **income** | **$18** |",
            "Step 3: 9 * 2 = 18\n\nThe final answer is: $\\boxed{18}$",
            "```python\nprint((16-3-4)*2)\n```\nOutput: 18",
            "She earns 18 dollars daily (9 eggs x 2 dollars).",
            "Thus she makes \\(9 \\times 2 = 18\\) dollars each day from the 9 eggs.",
            "Janet sells 9 eggs and makes $18.\n\nI hope this helps! 😊",
            "Answer: She makes $18.00 per day from selling 9 eggs.",
            "Janet makes $18 a day. (Note: this assumes that she sells all 9 eggs.)",
            "The answer is **18**.\n\n**Verification:** 18 / 2 = 9 ✓",
            "Daily revenue = 9 × $2 = $18\n\n**Janet makes $18 every day** from her 16 eggs.",
            "Final answer (in dollars): 18",
            "Final Answer - 18",
            "Result: 18\nConfidence: 0.9",
        ],
        [
            "Janet has **18** eggs? No. She makes $26.",
            "**Step 1:** 18 eggs.\n**Step 2:** She makes $20.",
            "She makes somewhere from $16 to $18.",
            "She makes $18 if she sells all, otherwise $16.",
            "Janet makes $20 every day.\n\nHere's how: she has 10 eggs, and 18 friends.",
        ],
    ),
    ("C", ORGANELLES): (
        [
            (
                "The correct answer is **C. Mitochondrion**.\n\n- A. Nucleus stores "
                "DNA.\n- B. Ribosome makes protein.\n- D. Golgi packages."
            ),
            "**C. Mitochondrion**\n\nThe mitochondrion is the powerhouse. A nucleus holds DNA.",
            (
                "Let's go through the options:\n\nA. Nucleus - stores DNA ❌\nB. Ribosome - makes "
                "proteins ❌\nC. Mitochondrion - produces ATP ✅\nD. Golgi apparatus - packages ❌"
            ),
            "The mitochondrion produces most of a cell's ATP through oxidative phosphorylation.",
            "Most ATP is made in the mitochondrion (option C).",
            "Most of a cell's ATP is produced by the **mitochondrion**, often called the powerhouse of the cell.",
            "Option C is correct. Option A is the control centre, and option B makes proteins.",
            "A) Nucleus: Incorrect.\nB) Ribosome: Incorrect.\nC) Mitochondrion: Correct.\nD) Golgi: Incorrect.",
            "I'd go with C.",
            "My answer: (c)",
            "The best answer is C",
            "Answer: $C$",
            "$\\boxed{C}$",
            "**Answer: C) Mitochondrion**",
            "Correct option: C",
            "Correct Answer - C",
            (
                "The organelle that produces most of a cell's ATP is:\n\nC. "
                "Mitochondrion\n\nExplanation: A. and B. do other jobs."
            ),
            "The organelle is C. Mitochondrion. Unlike A, it makes ATP.",
            "We can eliminate A and B, as they don't make ATP. D packages proteins. That leaves C.",
            "Answer: C\n\nWhy the others are wrong:\nA is incorrect because it stores DNA.\nThe answer is not B.",
            "[C]",
            "<answer>C</answer>",
            "C: Mitochondrion",
            "Choice C.",
            "Final choice: C\n\nA and B are wrong.",
            "A cell gets its ATP from mitochondria, so the answer would be C.",
        ],
        [
            "A. Nucleus ✅\nC. Mitochondrion ❌",
            "Both B and C are correct.",
            *("I would not choose C.", "I doubt it's C."),
            "The ribosome makes ATP, not the mitochondrion.",
            "C is incorrect. The correct one is B.",
            "The nucleus, the ribosome and the mitochondrion all make it.",
            "A) Correct.\nC) Correct.",
        ],
    ),
    (
        "\\frac{3}{8}",
        "A fair coin is tossed 3 times. What is the probability of exactly 2 heads?",
    ): (
        [
            "There are 8 outcomes and 3 have two heads, so the probability is **3/8** (37.5%).",
            "The probability is $\\frac{3}{8}$ or 0.375.",
            "P = 3/8 = 0.375 = 37.5%",
            "The probability of getting exactly 2 heads in 3 tosses is 3/8.",
            "The probability is 3/8, i.e. 37.5%.",
            "So there is a 37.5% chance of exactly 2 heads.",
            "\\[ P = \\binom{3}{2}\\left(\\frac12\\right)^3 = \\frac{3}{8} \\]",
        ],
        ["3/8 or 1/2"],
    ),
    ("yes", "Is a whale a mammal?"): (
        [
            "Yes! Whales are mammals; they have no gills.",
            "**Yes**, it is.",
            "Short answer: yes.",
            "Absolutely, yes.",
        ],
        ["No. It is true that they swim."],
    ),
}


@pytest.mark.parametrize(("reference", "source"), CASES)
def test_right_and_wrong_prose(reference, source):
    right, wrong = CASES[reference, source]
    question = Question([reference], source, None)
    missed = [output for output in right if not question.judge(output).correct]
    credited = [output for output in wrong if question.judge(output).correct]
    assert (missed, credited) == ([], [])


@pytest.mark.parametrize(("reference", "expected"), [("Christopher Marlowe", 1), ("Ben Jonson", 0)])
def test_prose_votes_together_whether_it_is_right_or_wrong(reference, expected):
    outputs = [
        "Christopher Marlowe penned that play around 1590.",
        "That tragedy comes from the English dramatist Christopher Marlowe.",
        "Doctor Faustus was written by Christopher Marlowe, who died young.",
        *["Ben Jonson"] * 2,
    ]
    scores = manyref.score([outputs], [[reference]], ["Who wrote Doctor Faustus?"], ["majority"])
    assert scores["majority"].value == expected


@pytest.mark.slow
def test_chat_models_are_credited_with_most_of_their_right_trivia_answers(data):
    rows = [r for r in shared.rows("open/evouna") if zlib.crc32(str(r["id"]).encode()) % 2]
    tally = Counter(
        (
            Question(r["references"], r["source"], None).judge(r["outputs"][0]).correct,
            r["human"]["correct"],
        )
        for r in rows
        if r["system"] != "fid"
    )
    assert tally[True, 1] / (tally[True, 1] + tally[True, 0]) > 0.98
    assert tally[True, 1] / (tally[True, 1] + tally[False, 1]) > 0.55


@pytest.mark.parametrize(
    ("reply", "right", "is_decided"),
    [
        ("It was {}, as far as the records show.", 24, False),
        ("It was {}, as far as the records show.", 10, True),
        ("The records are clear on this.\nAnswer: {}", 24, True),
    ],
)
def test_a_lead_that_prose_alone_could_explain_gets_no_star(reply, right, is_decided):
    rows = [
        {
            "source": f"Who was number {n}?",
            "system": system,
            "reference": "Ada",
            "output": form.format("Ada" if n < count else "Bo"),
        }
        for system, form, count in [("terse", "{}", 32), ("chat", reply, right)]
        for n in range(40)
    ]
    comparison = manyref.compare(rows, ["correct", "majority"])
    assert [score.leads for score in comparison["terse"].values()] == [is_decided] * 2
    assert any("free prose" in note for note in comparison.notes) != is_decided
