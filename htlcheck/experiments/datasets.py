"""The real data sets: where they come from, their terms, and reading them."""

import os
from pathlib import Path
from typing import NamedTuple

import pooch

from htlcheck.errors import InputError, require_choice

HOST = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 15


class Origin(NamedTuple):
    sha256: str
    #: A GitHub repository and a commit in it.
    commit: str
    path: str


FILES = {
    "kin/kin8fm.txt": Origin(
        "21c0bb0e187811955c7eb947467126bb77903d0fce1482220e16b248d0ce5091",
        "Moffran/calibrated_explanations/1c135b96e55555c37fa527574db5dc4ed01fda4a",
        "data/reg/kin8fm.txt",
    ),
    "kin/kin8nh.txt": Origin(
        "263db3c33b7d05b751ec01a1e32f8e4b933773dc57e6571595b14a210a28f68d",
        "Moffran/calibrated_explanations/1c135b96e55555c37fa527574db5dc4ed01fda4a",
        "data/reg/kin8nh.txt",
    ),
    "office_caltech10_surf/Caltech10_SURF_L10.mat": Origin(
        "4f9334c8ced489d5054de97a5fd51a61f017f3bcd1f38c9a85c6d78cb9d7bda5",
        "jindongwang/transferlearning/73cb050b7e8b969b9d0ebb04a9377aa033043eb2",
        "code/BDA/data/Caltech10_SURF_L10.mat",
    ),
    "office_caltech10_surf/amazon_SURF_L10.mat": Origin(
        "df32548b994e18d364c99e1f317e1fae100597259f0423a41b90f4f68187bb1f",
        "jindongwang/transferlearning/73cb050b7e8b969b9d0ebb04a9377aa033043eb2",
        "code/BDA/data/amazon_SURF_L10.mat",
    ),
    "office_caltech10_surf/dslr_SURF_L10.mat": Origin(
        "44d673c68e1d07b837893aa74dba3b986e4a6cc3fd66f0dd357683bdef059216",
        "jindongwang/transferlearning/73cb050b7e8b969b9d0ebb04a9377aa033043eb2",
        "code/BDA/data/dslr_SURF_L10.mat",
    ),
    "office_caltech10_surf/webcam_SURF_L10.mat": Origin(
        "a6a9c78b4b7181dfbb58bcfd351d4ebd737f171c31247b8884948aa156d3f700",
        "jindongwang/transferlearning/73cb050b7e8b969b9d0ebb04a9377aa033043eb2",
        "code/BDA/data/webcam_SURF_L10.mat",
    ),
    "parkinsons_telemonitoring/parkinsons_updrs.data": Origin(
        "f2c7d5025dec4e92e7feae367a5f7ccf58789a10ac6b54bdf15976c599f9dd39",
        "behnazrzf/Parkinson-s_Telemonitoring/f603774b38bfc967f20b4752bec4b6f872917d98",
        "data/parkinsons_updrs.data",
    ),
}
FOLDERS = {
    "kin": "kin",
    "office": "office_caltech10_surf",
    "parkinsons": "parkinsons_telemonitoring",
}
CREDITS = {
    "kin": "Data: kin-8fm and kin-8nh from Delve (Rasmussen et al.), copyright 1995-1996 the "
    "University of Toronto. For non-commercial use only, with that notice kept.",
    "office": "Data: Office (Saenko et al.) and Caltech-256 (Griffin et al.), with SURF features "
    "by Gong et al. No data licence was found.",
    "parkinsons": "Data: Parkinsons Telemonitoring (Tsanas and Little), UCI Machine Learning "
    "Repository, CC BY 4.0.",
}


class Dataset(NamedTuple):
    #: Verified files, by their names without the ending.
    files: dict[str, Path]
    credit: str


def load_dataset(name: str, data: str | Path | None = None) -> Dataset:
    """Find one of the real data sets, and check its files by SHA-256.

    Parameters
    ----------
    name : {"kin", "office", "parkinsons"}
        The data set.
    data : str or Path, optional
        The folder that holds the data sets, by default the variable HTLCHECK_DATA. With neither,
        the files are downloaded once, to HTLCHECK_CACHE or the user's cache.

    Returns
    -------
    Dataset
        `files` maps each file's name, without its ending, to its path. `credit` names the data's
        makers and terms.
    """
    folder = FOLDERS[require_choice("data set", name, FOLDERS)]
    root = data or os.environ.get("HTLCHECK_DATA")
    own = [file for file in FILES if file.startswith(f"{folder}/")]
    paths = [_local(Path(root), file) if root else _downloaded(file) for file in own]
    return Dataset({path.stem: path for path in paths}, CREDITS[name])


def _url(file: str) -> str:
    origin = FILES[file]
    return f"{os.environ.get('HTLCHECK_MIRROR', HOST).rstrip('/')}/{origin.commit}/{origin.path}"


def _local(root: Path, file: str) -> Path:
    path = root / file
    if not path.is_file():
        raise InputError(f"{path} is missing. Put the file {_url(file)} there.")
    if pooch.file_hash(str(path)) != FILES[file].sha256:
        raise InputError(
            f"{path} does not have the expected SHA-256. Replace it with {_url(file)}."
        )
    return path


def _downloaded(file: str) -> Path:
    path = Path(os.environ.get("HTLCHECK_CACHE") or pooch.os_cache("htlcheck")) / file
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
    try:
        pooch.retrieve(
            _url(file), FILES[file].sha256, path.name, path.parent, downloader=downloader
        )
    except (OSError, ValueError) as error:
        wrong_hash = not isinstance(error, OSError)
        cause = "its SHA-256 is not the expected one" if wrong_hash else type(error).__name__
        raise InputError(
            f"could not download {_url(file)} ({cause}). Fetch it elsewhere and save it as "
            f"{path}, or as DIR/{file} and pass --data DIR."
        ) from None
    return path
