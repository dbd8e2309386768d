"""The parts of the two papers, and what in each has no check. No verdict is written here."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Topic:
    #: What a reader wants to know of it.
    question: str = ""
    #: The claims that are the theorem itself, and not a remark, a step or a correction.
    theorem: tuple[str, ...] = ()
    #: Whether the part cannot be judged without measured rates.
    needs_rates: bool = False
    unchecked: tuple[str, ...] = ()


HEADLINE, CONTROLS = "Transfer against target-only", "Controls"
_PROOF = "The proof, which is in the paper's supplement. The supplement was not at hand."
_CONFIDENCE = (
    "The factor log(1/δ) and the words “with probability 1 − δ”. Only the mean risk is measured."
)

#: By the `topic` of claims and studies, in the report's order.
TOPICS = {
    "Du, Algorithm 1 and its assumptions": Topic(
        "Is the method sound, and do the examples meet its conditions?",
        unchecked=(
            "Regression calibration as the supplement's Section B states it. The supplement was "
            "not at hand, so the calibration that is tested may differ from it.",
            "That earlier methods, such as that of Wang et al. (2016), are special cases.",
        ),
    ),
    "Du, Theorem 1": Topic(
        "Does stability keep the source's error in check?",
        theorem=("error-decomposition",),
        unchecked=(_PROOF,),
    ),
    "Du, Theorem 2": Topic(
        "Does kernel smoothing reach its rate?",
        theorem=("ks-density-printed",),
        needs_rates=True,
        unchecked=(
            _PROOF,
            _CONFIDENCE,
            "The supremum over the whole Hölder class. A search finds a lower bound on it.",
        ),
    ),
    "Du, Theorem 3": Topic(
        "Does kernel ridge reach its rate?",
        needs_rates=True,
        unchecked=(
            _PROOF,
            _CONFIDENCE,
            "The conditions on the eigenvalues, with their constant, and on the sup norm. The "
            "exponent p is taken from each kernel's known spectrum, on a line only.",
            "The uniform stability of order λ⁻² that is quoted from Bousquet and Elisseeff.",
        ),
    ),
    "Du, Theorem 4": Topic(
        "Does a little validation data find the best transformation?",
        theorem=("selection-printed", "selection-cover-printed"),
        unchecked=(
            _PROOF,
            "How the validation sample must grow with 1/δ.",
            "Covers of any class of transformations other than the offsets αa + b.",
        ),
    ),
    HEADLINE: Topic(
        "Does transfer learn faster?",
        unchecked=(
            "The quoted lower bounds, that no method without the source does better. Only kernel "
            "smoothing and kernel ridge are measured.",
            "Du's Table 2, on fMRI data that were not at hand. “htlcheck experiment subjects” "
            "runs its protocol on other data.",
            "Du's Table 1 has no check in this report. “htlcheck experiment kin” reruns it.",
        ),
    ),
    "Ao, EMTLe": Topic(
        "Are the classifier's objective and leave-one-out right?",
        unchecked=(
            "That EMTLe works with any type of source classifier, and beats earlier methods on "
            "small samples, has no check in this report. “htlcheck experiment office” tests both, "
            "on other features than the paper's.",
            "The paper's own accuracies. Only its abstract and appendix were at hand.",
            "That the transfer parameter which minimises the objective is the best for new data.",
        ),
    ),
    "Ao, Theorem 1": Topic(
        "Does the last iterate converge as log T / T?",
        theorem=("subgradient-last",),
        unchecked=(
            "That one G, known in advance, bounds the subgradients of EMTLe's objective. The "
            "checks take G from the trajectory.",
        ),
    ),
    CONTROLS: Topic("Can this referee tell true from false?"),
}
