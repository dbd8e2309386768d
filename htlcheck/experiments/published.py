"""The figures that Du et al. print in their Table 1."""

KIN_SIZES = [10, 20, 40, 80, 160, 320]

#: Mean squared error and its standard deviation at each size, in thousandths.
_TABLE_1 = {
    "Only Target KS": [(86, 22), (76, 10), (66, 8), (64, 7), (65, 6), (63, 5)],
    "Only Target KRR": [(80, 17), (78, 22), (63, 13), (50, 7), (48, 6), (40, 5)],
    "Only Source KRR": [(98, 17)] * 6,
    "Combined KS": [(92, 11), (84, 8), (77, 9), (75, 6), (74, 6), (67, 6)],
    "Combined KRR": [(87, 25), (77, 15), (62, 9), (61, 5), (47, 3), (41, 4)],
    "CDM": [(105, 23), (74, 20), (64, 8), (60, 7), (53, 9), (56, 4)],
    "Offset KS": [(80, 26), (66, 23), (52, 6), (54, 6), (50, 3), (52, 4)],
    "Offset KRR": [(146, 112), (66, 17), (53, 7), (48, 6), (43, 4), (41, 3)],
    "Scale KS": [(78, 22), (65, 13), (56, 9), (56, 5), (54, 8), (55, 4)],
    "Scale KRR": [(102, 33), (95, 100), (57, 14), (52, 10), (44, 4), (42, 2)],
}
KIN = {
    (method, size): (mean / 1000, sd / 1000)
    for method, entries in _TABLE_1.items()
    for size, (mean, sd) in zip(KIN_SIZES, entries, strict=True)
}
