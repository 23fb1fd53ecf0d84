"""Final answers, on model-written outputs in the shapes that real ones take."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from manyref.answers.final import readings
from manyref.answers.question import Question

APPLES = "Tom has 3 boxes with 12 apples each. He eats 5. How many apples are left?"
CAPITAL = "What is the capital of Australia?"
OPTIONS = "Which is the capital of France?\nA. Lyon\nB. Paris\nC. Nice\nD. Lille"

# By reference and source: the outputs that are right, and those that are not.
CASES = {
    ("31", APPLES): (
        [
            *("31", "31.", "31.0", "+31", "31!", "**31**", "`31`", "$31$", "$31", "31 apples"),
            *("Thirty-one", "３１", "x = 31", "62/2", "36 - 5 = 31", r"\(31\)", "It's 31!"),
            *(r"\boxed{31}", r"$\boxed{\text{31}}$", r"\boxed{31 \text{ apples}}", r"\boxed 31"),
            *("3*12 = <<3*12=36>>36\n#### 31", "<answer>\n31\n</answer>", '{"answer": 31}'),
            *("**Answer:** 31", "**Answer**: 31", "ANSWER: 31", "Answer:\n\n31", "答案是31。"),
            "### Final Answer\n\n$$\n31\n$$",
            "#### Step 1\n3 x 12 = 36\n#### Step 2\nSo 31 are left.",
            "#### Final Answer: 31",
            "The answer is 31 because 36 minus 5 leaves that.",
            "Answer: 31 (36 - 5)",
            "Answer: 36 apples - 5 apples = 31 apples",
            "Answer: Tom has 31 apples left.\n\nHe began with 36.",
            "The answer is 31, not 41.",
            r"Final Answer: The final answer is $\boxed{31}$. I hope it is correct.",
            r"So \boxed{31}. I hope this answer is helpful! Ask me 2 more.",
            r"First he has \boxed{36} apples. After eating, \boxed{31} remain.",
            "Answer: 41\nWait, I slipped in the subtraction.\nAnswer: 31",
            "The answer is 41. Wait, no, it's 31.",
            "#### 31\n\nQuestion: What is 2 + 2?\n#### 4",
            "Three boxes of twelve make 36 apples. Taking away five leaves 31.",
            "12 + 12 + 12 = 36, and 36 − 5 = 31 apples are left.",
            "Tom has 31 apples left after eating 5.",
            "After eating 5, 31 apples are left in the 3 boxes.",
            "There are 31 left, because 3 * 12 = 36.",
            "Tom has **31 apples** left. He began with 36 and ate 5.",
            "31\n\nHe began with 36 and ate 5.",
            "1. Multiply to get 36.\n2. Subtract to get 31.\n3. Done.",
            "So 31 are left.\n\nCheck: 31 + 5 = 36.",
            "He has thirty-one apples.",
            "Answer: Tom has 36 apples.\nHe eats 5.\nThat leaves 31.",
            "Here is the answer:\n\nTom has 36 apples.\n\nHe keeps 31.",
            "So he has $1,031 - $1,000 = $31.",
            *("A: 31", "≈ 31"),
            "还剩31个苹果。",
            "\\[\n36 - 5 = 31\n\\]",
        ],
        [
            *("", "41", "-31", "3.1", "310", "131", "31.5", "0.31", "31 million", "3 1", "31,000"),
            *("30 or 31", "31 or 32", "30, 31, 32", "30\n31", "31\n32", "30-31", "31 to 33"),
            *("- 29\n- 30\n- 31", "1. 30\n2. 31", "between 30 and 31", "31 or more", "31/32"),
            *("It is not 31.", "It can't be 31", "31 is wrong.", "more than 31", "Answer: not 31"),
            *("Answer: 30 or 31", "Answer: 31 or 32", "Answer: 31, 32", "Answer: 31 (or 32)"),
            *(r"\boxed{30} or \boxed{31}", r"\boxed{30} \boxed{31}", r"\boxed{30, 31}"),
            *(r"30 or $\boxed{31}$", r"$\boxed{31}$ or $32$", r"\boxed{30 \text{ or } 31}"),
            *("Answer: 30\nAnswer: 31", "The answer is 30. The answer is 31.", "#### 30\n#### 31"),
            *("<answer>30</answer><answer>31</answer>", "Answer:\n- 31\n- 32", "30 31"),
            "It could be 30. It could also be 31.",
            "Maybe 30 apples, or maybe 31 apples.",
            "The answer is 31. Alternatively, the answer is 32.",
            "The answer is 32. Alternatively, the answer is 31.",
            "Answer: 31\n\nBut it might be 32.",
            "The answer is either 30 or 31.",
            "The answer is 31. Wait, no, it's 41.",
            "I get 31 at first, but the answer is 41.",
            "31 boxes would be too many. He has 41 apples.",
            "Step 31: think.",
            "The answer is 31 if he eats them, and 36 if not.",
            "Answer: Tom has 31 apples.\nHe eats 5.\nThat leaves 26.",
            "It is 30 (if he ate more) or 31 (if not).",
        ],
    ),
    ("She sells 9 eggs.\n9 * 2 = $<<9*2=18>>18\n#### 1,800", ""): (
        [
            "1800",
            "$1,800.00",
            r"\boxed{\$1{,}800}",
            "1.8 thousand",
            "1.8e3",
            "It costs $5 or so, and she earns $1,800 a day.",
            "one thousand eight hundred",
            "1 800",
        ],
        ["18", "9", "1.800", "1,800,000"],
    ),
    (r"It is $\boxed{\dfrac{1}{2}}$ of them.", ""): (
        [
            "0.5",
            ".50",
            "1/2",
            "2/4",
            "½",
            "50%",
            r"$\frac{1}{2}$",
            "It is 1/2, or 0.5.",
            "1/2 or 50%",
        ],
        ["1", "2", "12", "50", "1 1/2", "1½", "-1/2", "1/0"],
    ),
    ("1/3", ""): (["0.333333", "0.3333333333"], ["0.33", "0.3"]),
    ("0.0000001", ""): (["1e-7"], ["0.0000002", "0"]),
    ("12345678901234567890", ""): (["12,345,678,901,234,567,890"], ["12345678901234567891"]),
    ("-3", ""): (["−3", "minus three", "x = -3", "It is -3."], ["3", "It is 3.", "1-4"]),
    ("5 km", ""): (["5", "5km", "5 kilometres", "She ran 5 km."], ["5 miles", "She ran 5 miles."]),
    ("5, 7, 15", ""): (
        ["15, 7 and 5", r"\boxed{5}, \boxed{7} and \boxed{15}", "They are 5, 7, and 15."],
        ["5", "15", "5, 7", "5, 7, 15, 16"],
    ),
    ("1, 2, 3", "Sort 3, 1, 2."): (["1,2,3"], ["3, 1, 2"]),
    ("x = 1, y = 2", ""): (["y = 2 and x = 1"], ["x = 2, y = 1"]),
    ("1969", ""): (["Apollo 11 landed in 1969.", "It was on July 20, 1969."], ["1968, 1969"]),
    ("3:30", ""): (["They arrive at 3:30 PM."], ["330", "3:30 or 4:30"]),
    ("1939-1945", ""): (["1939–1945"], ["1940-1946", "-6"]),
    ("B", OPTIONS): (
        [
            *("B", "b", "(B)", "B.", "B) Paris", "**B. Paris**", "Option B", "Answer: b", "Paris"),
            *(r"\boxed{\text{B}}", "The correct option is (B).", "The capital is Paris."),
            "A is wrong. C is incorrect too. I would pick B.",
            "B. A city like Lyon is too small.",
            "A. Lyon is in the east.\nB. Paris has the government.\n\nTherefore B.",
            "The answer is B because A is a smaller city.",
        ],
        [
            *("A", "A or B", "B or C", "A, B", "B/C", "Answer: B or C", "It is not B.", "Lyon"),
            *("A. Lyon\nB. Paris\nC. Nice", "B. Paris\nC. Nice", "Paris or Lyon", "Because."),
        ],
    ),
    ("(A)", ""): (
        ["A", "a", "The answer is A.", "A is right."],
        ["A dog.", "B", "The", "I think C."],
    ),
    ("Paris", OPTIONS): (["B", "Paris", "B. Paris"], ["A", "Lyon"]),
    ("A, C", ""): (["C and A", "Answer: A, C"], ["A", "A, B, C"]),
    (" Yes", ""): (
        ["yes", "Yes, there is no doubt.", "**Yes.** It is.", "It floats, so yes."],
        ["No", "Yes and no.", "Yes or no?", "No, although some say yes.", "Yesterday", "yes/no"],
    ),
    ("no", ""): (
        ["No.", "No, it is not.", "Answer: no"],
        ["No idea.", "I have no answer", "Not sure"],
    ),
    ("True", ""): (["That is true."], ["That is not true.", "True or false"]),
    ("Canberra", CAPITAL): (
        [
            *(
                "canberra.",
                "**Canberra**",
                '"Canberra"',
                "Answer: Canberra",
                "Sure! It's Canberra.",
            ),
            *(r"\boxed{\text{Canberra}}", "Canberra, not Sydney.", "Canberra (ACT)"),
            "The capital of Australia is **Canberra**.",
            "The capital of Australia is Canberra. It was founded in 1913.",
            "Canberra is the capital of Australia.",
            *("# Canberra", "> Canberra", "Capital: Canberra", "Answer: Canberra. Perth is far."),
            "It's Canberra, which lies between Sydney and Melbourne.",
            "Sydney is the largest city. Many guess it. So the capital is Canberra.",
            "Answer: Canberra\n\nI hope the answer is useful.",
        ],
        [
            *(
                "Sydney",
                "Canberra or Sydney",
                "Sydney, Canberra",
                "Canberra\nSydney",
                "Not Canberra",
            ),
            *("Answer: Canberra or Sydney", "Canberra (or Sydney)", "Sydney and **Canberra**"),
            *("**Canberra** or Sydney", "Canberra. Or maybe Sydney.", "Canberra/Sydney"),
            *(r"\boxed{Sydney} or \boxed{Canberra}", r"Sydney or \boxed{Canberra}"),
            "The capital is not Canberra.",
            "Canberra is not the capital of Australia.",
            "It's Sydney, which lies north of Canberra.",
            "Sydney is larger than Canberra.",
            "The candidates are:\nCanberra - the seat of parliament\nSydney - the largest city",
            "Canberra is a city, but the capital is Sydney.",
            "Canberra is a small city. The capital of Australia is Sydney.",
            "The capital is Canberra. The capital is Sydney.",
            "Answer: Canberra\nIt could also be Sydney.",
        ],
    ),
    ("The Beatles", ""): (["beatles", "It was sung by the Beatles."], ["The Beat"]),
    ("Shakespeare", "Who wrote Hamlet?"): (
        ["Shakespeare wrote Hamlet."],
        ["Marlowe wrote Hamlet."],
    ),
    ("Kansas", "Which state is the city in?"): (["It is in Kansas."], ["It is Kansas City."]),
    ("To be or not to be", ""): (["To be, or not to be."], ["To be"]),
    ("St. Louis", ""): (["St Louis", "It is St. Louis."], ["St. Paul"]),
    ("12 Angry Men", ""): (["12 angry men"], ["12"]),
    ("C++", ""): (["c++"], ["C", "C#"]),
    ("Vitamin A", ""): (["vitamin a"], ["Vitamin", "Vitamin C"]),
    ("北京", ""): (
        ["北京。", "中国的首都是北京。", "答案：北京"],
        ["上海", "不是北京", "北京或上海"],
    ),
    ("18", ""): (
        [
            "Answer: 16\n\nWait, that's wrong. 9 * 2 = 18, so she makes $18.",
            "The answer is calculated as follows:\n16 - 3 - 4 = 9\n9 * 2 = 18",
            "She makes $18. Let me know if you have 1 more question!",
            "She makes 18 dollars. I'm 95% confident.",
            *(r"\boxed{\text{Janet makes \$18 per day}}", "{'answer': 18}", "18<|im_end|>"),
            *("Die Antwort ist 18, denn 9 Eier bleiben.", "答えは18です。卵は9個。", "是18。"),
            *("18 N", r"\boxed{18 \text{ J}}", "18 kg·m/s"),
        ],
        [
            "Answer: 18\n\nWait, that's wrong. 8 * 2 = 16, so she makes $16.",
            "The answer is 18. Actually, let me redo this: 8 * 2 = 16.",
            *("I got 18, but it should be 16.", "I can't tell whether it's 18.", "17 ≈ 19"),
            *("Es ist nicht 18.", "No es 18.", "不是18。", "17 или 18", "17 o 18", "18 n"),
            *("Es sind 2,18 Liter.", "eighteen and a half"),
        ],
    ),
    ("3.5", ""): (
        ["3,5", "Es sind 3,5 Liter.", r"\boxed{3{,}5}", "three and a half", "3,50 €"],
        ["3, 5", "3,5,7", "three"],
    ),
    ("3,5", ""): (["3.5", "Antwort: 3,50", "3 and 5"], ["Antwort: 5,3"]),
    ("1200", ""): (["1.200,00 €", "Das kostet 1.200,00 €."], ["1,200,00"]),
    ("2/3", ""): (
        ["two thirds", "Two-thirds of them.", "The chance is 2/3 ≈ 0.667.", "2/3 ≈ 67%"],
        ["two", "one third", "2/3 ≈ 5"],
    ),
    ("2", ""): (["two"], ["two thirds"]),
    ("C", OPTIONS): (
        [
            "**C. Nice** is the one.\n\n- A. Lyon: no\n- B. Paris: no",
            *("B is tempting, but C is right.", "I'd say C, although A is tempting.", "选C"),
            "C is correct, while A is not. So that is that, B fans.",
        ],
        [
            "C is tempting, but A is right.",
            "C seems plausible. But Lyon wins, so A.",
            "C o D",
            "C\nA",
        ],
    ),
    ("C", "Pick one.\nA) 12\nB) 15\nC) 18\nD) Both A and B"): (
        ["Let A = 3 and B = 6. Then A * B is 18.\n\n\\boxed{18}", "18", "The answer is 18 (C)."],
        [
            *(r"Side C is the longest, so \boxed{15}.", "At 20 °C it is 15.", "C = 15"),
            *(r"15 or \boxed{18}", r"\boxed{15} \boxed{18}", r"\boxed{18} or 15"),
        ],
    ),
    ("D", "A. 1\nB. 2\nC. 3\nD. Both A and B"): (["Both A and B"], ["A and B are wrong."]),
    ("72", ""): (
        [
            r"$$\text{Total} = 48 + 24 = 72$$",
            r"\[ \text{Total clips} = 36 \text{ boxes} \times 2 = 72 \text{ clips} \]",
            r"\begin{align*} t &= 48 + 24 \\ &= 72 \end{align*}",
            r"\[ \begin{aligned} t &= 48 + 24 \\ &= 72 \end{aligned} \]",
            "72 clips. She sold 48 in April and 24 in May.",
            "She sold seventy-two clips, half of them red.",
        ],
        [r"\boxed{\text{low} = 3, \text{high} = 72}", "72 clips. She sold 48, so 24 are left."],
    ),
    ("true", ""): (["Yes.", "Ja, das stimmt.", "是的。"], ["No.", "Nein.", "I can't say yes."]),
    ("Paris", "What is the capital of France?"): (
        [
            *("Paris 🇫🇷", "Paris, France", "It's Paris, of course!", "Paris.</s>"),
            "Die Hauptstadt von Frankreich ist Paris.",
        ],
        ["Paris, Texas", "Es ist nicht Paris.", "Die Hauptstadt ist Lyon oder Paris."],
    ),
}
FORMULAS = {
    (r"\frac{\sqrt{2}}{2}", ""): (
        [r"\boxed{\frac{1}{\sqrt2}}", "sqrt(2)/2", "√2/2", r"So it is $2^{-1/2}$.", "0.707107"],
        [r"\sqrt{2}", "2", "0.7", r"$\frac{\sqrt{2}}{2}$ or $1$", r"\pm\frac{\sqrt{2}}{2}"],
    ),
    ("x^2 + 2x + 1", ""): (
        [
            "(x+1)^2",
            "x**2 + 2*x + 1",
            "x² + 2x + 1",
            "It expands to 1 + 2x + x^2.",
            "$y = (1+x)^2$",
        ],
        ["(x-1)^2", "1", "y^2 + 2y + 1"],
    ),
    (r"x \in [-3,8]", ""): ([r"\boxed{[-3, 8]}"], [r"\boxed{(-3, 8)}", "8"]),
    ("(1, 2)", ""): ([r"\left(1, \frac{4}{2}\right)", "The point is (1, 2)."], ["(2, 1)", "12"]),
    (r"2\pi", ""): (["2π", "2*pi", "It is 2 pi."], ["2", r"\pi"]),
    ("120", ""): ([r"\boxed{5!}", r"$1.2 \times 10^2$"], ["5!", r"\boxed{120x}"]),
    (r"90^\circ", ""): (["90", "90°", "90 degrees"], ["9"]),
    (r"\begin{pmatrix} 1 \\ 0.5 \end{pmatrix}", ""): (
        [r"\boxed{\begin{pmatrix}1\\ \frac12\end{pmatrix}}"],
        [r"\boxed{\begin{pmatrix}0.5\\1\end{pmatrix}}"],
    ),
}


@pytest.mark.parametrize(
    ("reference", "source"),
    [*CASES, *(pytest.param(*key, marks=pytest.mark.slow) for key in FORMULAS)],
)
def test_right_and_wrong_outputs(reference, source):
    right, wrong = (CASES | FORMULAS)[reference, source]
    question = Question([reference], source, None)
    missed = [output for output in [reference, *right] if not question.judge(output).correct]
    credited = [output for output in wrong if question.judge(output).correct]
    assert (missed, credited) == ([], [])


def test_the_final_answer_is_found_without_a_reference():
    assert readings("The capital of Australia is Canberra.", "words")[-1] == "Canberra"
    assert readings("So 31 are left.", "math") == ["31"]
    assert readings("Either 30 or 31.", "math") == ["30, 31"]
    assert readings("I cannot say.", "math") == []


PIECES = [r"\boxed{", "}", "Answer:", "####", "$", "**", "\n", " or ", "1", ".", ",", "B", " is "]
PIECES += ["(", ")", " ", "no", "<answer>", "</answer>", "=", "so ", "é", "%", "٣", "because"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_an_output_without_the_answer_is_never_right(output):
    for reference in ("Canberra", "D", "yes", "-7"):
        assert not Question([reference], OPTIONS, None).judge(output).correct


@pytest.mark.slow
@pytest.mark.parametrize("piece", [*PIECES, "1 ", "1. ", "a ", "or ", "B, ", "_a", "1+", "\\"])
def test_a_long_loop_is_read_and_wrong(piece):
    assert not Question(["Canberra", "D", "yes", "-7"], "", None).judge(piece * 20_000).correct
