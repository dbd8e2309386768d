"""The parts of the two papers, by which the report groups claims."""

ALGORITHM_1 = "Du, Algorithm 1 and its assumptions"
DU_THEOREM_1 = "Du, Theorem 1"
DU_THEOREM_2 = "Du, Theorem 2"
DU_THEOREM_3 = "Du, Theorem 3"
DU_THEOREM_4 = "Du, Theorem 4"
EMTLE = "Ao, EMTLe"
AO_THEOREM_1 = "Ao, Theorem 1"
