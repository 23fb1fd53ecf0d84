"""The named data sets: where each comes from, and its checksum where that is known."""

from dataclasses import dataclass
from typing import Literal

from manyref.runtime.errors import InputError, suggest

_GITHUB = "https://raw.githubusercontent.com"
_BARTSCORE = f"{_GITHUB}/neulab/BARTScore/248f511cb34ae3753fc81f7d7a945de5bfe33458"
_COMVE = (
    f"{_GITHUB}/wangcunxiang/SemEval2020-Task4-Commonsense-Validation-and-Explanation/"
    "c55b1a9e6cb66997675f85073e17a9522cf38c2c"
)
_COMMONGEN = f"{_GITHUB}/LHRYANG/CommonGen/c4b56a9aa8ae19c8521847165a7a59e18207e686"

Kind = Literal[
    "summaries", "ranked summaries", "data-to-text", "translations", "comve", "commongen"
]


@dataclass(frozen=True)
class Dataset:
    """A named data set. `files` maps each path under `origin` to its SHA-256, or to None if unknown."""

    name: str
    kind: Kind
    about: str
    origin: str
    files: dict[str, str | None]
    megabytes: float | None = None


# The SHA-256 and the megabytes of data.pkl in the folders of BARTScore's repository, where known.
_PICKLES = {
    "SUM/Rank19": ("19f2a41a6ebc33e69f04b53829dd47844df4b7a3f8fc8225776b66f34e88ff0d", 0.1),
    "SUM/QAGS_CNN": ("51deeef7dd0b181ac4072db234e41cb128b44ee42854a71d01d37371f5b53289", 0.5),
    "SUM/QAGS_XSUM": ("9a49d4b689b093380dfb8627327ce94c8ef1af91cde9cc4ddd0f293b1ac17733", 0.6),
    "SUM/Newsroom": ("277795f19d17fef0077061708d468e020c90071854508e774f4addae8a4a0ed5", 0.4),
    "SUM/SummEval": ("008f1639a3352f0248cac88b74ff431c27287a027a888902ef425a26005f0acf", 1.2),
    "SUM/REALSumm": ("1f9c97d27e8fe3ade81f76ea33dc6d3b5b333a602b1c568130306039bd701942", 1.5),
    "D2T/BAGEL": ("67f2bc57e47501ba3afb00fabb9a4790db2b0828b982799d76c0efe3c6e89ee1", 0.3),
    "D2T/SFHOT": ("00492d3f73341198663eca78cf07cef83a0b4834a6ba15a33a1ea79257f62e61", 1.9),
    "D2T/SFRES": ("7712d435ff79bb0b42191b8b868c1fe7ae26ae6399829a9b74fd6cb6d76690da", 1.2),
    "WMT/gu-en": ("9a3995e133a2bfc280cfbe57d1b7027d812ab075b54c3b1841471b3b9d6a0e44", 3.1),
    "WMT/kk-en": ("cac631542aa21a1a712d724e5b0cd95198544d03abb22cf007b5a5acc53181e7", 1.9),
    "WMT/lt-en": ("ea0b47ae5618fc64f1a37ee6699b6078ae59ba243771b6402194393b90ff144f", 3.8),
}


def _rated(name: str, folder: str, kind: Kind, about: str) -> Dataset:
    digest, megabytes = _PICKLES.get(folder, (None, None))
    return Dataset(name, kind, about, _BARTSCORE, {f"{folder}/data.pkl": digest}, megabytes)


_RANK19 = "pairs of a correct and an incorrect sentence (Falke et al. 2019)"
_QAGS = "summaries rated for factuality (Wang et al. 2020)"
_NEWSROOM = "summaries rated by crowd workers (Grusky et al. 2018)"
_SUMMEVAL = "summaries rated by experts (Fabbri et al. 2021)"
_REALSUMM = "summaries rated for coverage (Bhandari et al. 2020)"
_D2T = "rated outputs for dialogue acts (Novikova et al. 2017)"
_WMT = "ranked pairs of translations (Ma et al. 2019)"
_ALL = [
    _rated("rank19", "SUM/Rank19", "ranked summaries", _RANK19),
    _rated("qags_cnn", "SUM/QAGS_CNN", "summaries", _QAGS),
    _rated("qags_xsum", "SUM/QAGS_XSUM", "summaries", _QAGS),
    _rated("newsroom", "SUM/Newsroom", "summaries", _NEWSROOM),
    _rated("summeval", "SUM/SummEval", "summaries", _SUMMEVAL),
    _rated("realsumm", "SUM/REALSumm", "summaries", _REALSUMM),
    _rated("bagel", "D2T/BAGEL", "data-to-text", _D2T),
    _rated("sfhot", "D2T/SFHOT", "data-to-text", _D2T),
    _rated("sfres", "D2T/SFRES", "data-to-text", _D2T),
    *(
        _rated(f"wmt19_{language}-en", f"WMT/{language}-en", "translations", _WMT)
        for language in ("de", "fi", "gu", "kk", "lt", "ru", "zh")
    ),
    Dataset(
        "comve",
        "comve",
        "why a statement defies common sense (Wang et al. 2020)",
        _COMVE,
        {
            "ALL data/Training  Data/subtaskC_data_all.csv": "6ae55c4ff0aca766a45c9d66986180048a2b464bfcf11c2ad21c0507c1524aaa",
            "ALL data/Training  Data/subtaskC_answers_all.csv": "2041f39a7e561afef3cb28690f98153236ca7bbe2ab5cca16992fdc82d24f826",
            "ALL data/Dev Data/subtaskC_dev_data.csv": "21e19b3a7d7f775fef7dac3f99514a9df4c0d0817ece16e3306d8fb092953ddc",
            "ALL data/Dev Data/subtaskC_gold_answers.csv": "17c2f6dc8ab64df4d888536586887463a713daa23fcd5290ef726ecbe9fa8241",
            "ALL data/Test Data/subtaskC_test_data.csv": "d5239dcda02d68156ed9757dcbdcd3085c45d5ab34683c0b55d5d03c413124d5",
            "ALL data/Test Data/subtaskC_gold_answers.csv": "236018a5cc558b5f28a8f32cbe7f80a9d3cfc673d00819a669ec8bf5dffe000b",
        },
        2.2,
    ),
    Dataset(
        "commongen",
        "commongen",
        "sentences that use given concepts (Lin et al. 2020)",
        _COMMONGEN,
        {
            "data/train_src.txt": "8a7dd5cbf06c06dff985ca8f69d47f0eed12de482863c141d4bde6317eaad250",
            "data/train_trg.txt": "4a9582745b70481ff4775c10167ca0a35887518106160eca26755d15a73a1b29",
            "data/valid_src.txt": "507f847ebd3fb64404b8c9ed0722a092d2c0de7e1296c5c8d48d6dce99d5930f",
            "data/valid_trg.txt": "42ac03c945fa4bf60d1485ba1d58f0753b2b8aa919998067c439d5d62ab960b9",
        },
    ),
]
DATASETS = {dataset.name: dataset for dataset in _ALL}


def find_dataset(name: str) -> Dataset:
    """Find a data set by its name, in any letter case."""
    if name.lower() not in DATASETS:
        raise InputError(
            f"there is no file or data set named {name!r}.{suggest(name, DATASETS)} "
            "`manyref data list` shows the data sets."
        )
    return DATASETS[name.lower()]
