"""Every number at which a verdict, a warning or a hint turns, and why it has that value.

`benchmarks/calibration.py` measures what they give. A share is of the risk at the last size.
"""

import math

# What a curve needs

#: A line through two sizes leaves nothing to show that it is one.
MIN_SIZES = 3
#: A curve with more sizes than this is thinned, or its last doublings would outweigh all others.
MOST_FITTED_SIZES = 2000
THINNED_SIZES = 50
#: Relative differences below this are taken for rounding.
ROUNDING = 1e-12
#: The level of every interval that is shown.
LEVEL = 0.95
#: By default, a slope this near the predicted exponent agrees with it.
TOLERANCE = 0.05

# Heavy tails

#: A heavy tail multiplies each error by this (calibration.py tails).
HEAVY_WIDENING = 2.0
#: From k values, χ² and lognormal risks next to never give a tail index below √k over this.
HEAVY_DOUBT = 3.0

# The shape of a curve

#: The tail is this share of the range of log sizes: long enough for a slope, and still the end.
TAIL_SHARE = 1 / 3
#: The tail's end is looked at too, at a stricter level, so that these looks add few false alarms.
END_SHARES = (1 / 6, 0.0)
END_LEVEL = 0.99
#: The tail is one more chance of a false "violated", so it must be surer than the average slope.
SURE_LEVEL = 0.995
#: One doubling of the size, give or take rounding, is too little to condemn a rate.
LEAST_LENGTH = math.log(2.2)
#: Exact means too stray from a smooth curve, by a discrete spectrum or a rounded tuning. A short
#: stretch magnifies that, so every log mean is allowed this standard deviation beside its noise.
WIGGLE = 0.04
#: Noise alone seldom gives a scatter of this many times its own variance.
SCATTER_OF_NOISE = 2
#: A slope is on the rate within this share of the tolerance, which noise seldom grants by chance.
ON_RATE = 0.5
#: A curve that falls at less than this share of the predicted rate is levelling off.
LEVELLING_OFF = 0.5
#: A floor counts once it has this share.
FLOOR_SHARE = 0.5
#: A second, faster power bends a curve much as a floor does. This level keeps about 95% of the
#: passes on the true curves that look most like one (calibration.py lookalikes).
FLOOR_LEVEL = 0.92
#: A size is held against an explicit bound at this level, shared among all sizes.
BOUND_LEVEL = 0.99

# Caps, such as a time limit

#: A limit is seldom met exactly. Values whose logs are this near the extreme sit at it.
NEAR_CAP = 0.03
#: A cap counts once the log of the curve has risen this much, and falls this short of its heading.
CAP_SHORTFALL = math.log(1.25)
#: At a single size, it shows by values that are this many times closer than at the sizes before.
CLOSER_AT_CAP = 10

# The parts of a method's risk

#: Bias and variance stray from the rate in opposite ways, so each gets this beyond the tolerance.
PART_MARGIN = 0.03
#: A part with a smaller share is rounding.
ROUNDING_SHARE = 1e-6
#: Over stated sizes, a part that is too slow decides from this share on. On an open range its
#: share does not matter, since further sizes show whether it stays slow.
DECIDING_SHARE = 0.2
#: A bias with a smaller share leaves the smoothness untested.
TESTING_SHARE = 0.1

# What a design can test

#: A term that does not fall flattens the local slope by its share, and this much is too much.
OTHER_TERM_SHARE = 0.25
#: The shares of the queries with an empty window that excuse a shallow slope, and that void any.
SOME_EMPTY, MANY_EMPTY = 0.01, 0.1
#: A method that misses a wave with this many periods across the domain feels the domain's width.
COARSE_PERIODS = 2.0
#: It is still getting finer if the slope of its bias is below this at the largest sizes.
FALLING_SLOPE = -0.02
#: The target's inputs are cut into this many bins of equal mass, along each axis. A bin is thin if
#: the source's density over the target's is under this share of its mean.
DENSITY_BINS, THIN_DENSITY = 128, 0.1
#: An exponent that was typed to three digits may be steeper than the exact one by this much.
MINIMAX_ROUNDING = 0.005
#: A worst case that falls this many times as fast as the minimax rate is in its burn-in.
BURN_IN_FACTOR = 1.5

# Rounds

#: The level of each look's interval. Ten looks then hold together at 95%, by Bonferroni's rule.
LEVEL_OF_A_LOOK = 0.995
#: A slope must keep its verdict if it goes on changing while the size grows by this log factor, and
#: at this level. The first of each pair is for a slope at the limit, where a burn-in is nearly
#: over. The second is for one that is `FAR_GAP` from it, whose bend may be yet to grow.
PROJECTIONS, PROJECTION_LEVELS, FAR_GAP = (math.log(8), math.log(2**13)), (0.7, 0.98), 0.25
#: A bias follows the method's resolution, which may grow as slowly as n^⅕ and have an offset of a
#: cell or two. Such a correction has four steps to go, and the curve has little noise to hide them.
PROJECTED_WINDOWS_OF_PART = 4
#: That projection's standard error is about this many times the reach of the slope's interval.
REACHES_OF_PART = 2
#: A slope that is beyond the limit by less than this share of the tolerance may owe that to a
#: correction whose bend is too slight to see, so it refutes only on far sizes.
NARROW_MISS = 0.9
#: Sizes are far from the first on, or once their largest sample reaches the second. A resolution of
#: n^(1/7) cells has by then taken several steps.
FAR_SIZE, FAR_SAMPLE = 2**18, 2**20
#: A round divides the slope's variance by this, or by what it needs between the other two. Smaller
#: steps would spend more looks, and larger ones overshoot.
USUAL_MORE, FEWEST_MORE, MOST_MORE = 3.0, 2.0, 6.0
#: While its interval reaches this many tolerances, a curve's shape is no reason to move on. The
#: second is for stated sizes, where it would be the last word.
NOISY, NOISY_OVER_STATED = 2.0, 0.5
#: No more replicates are added to a slope whose interval reaches less far than this.
NEGLIGIBLE_NOISE = 0.004

# Formulas

#: The standard deviation that the logs of a formula's constants are taken to have before any data.
CONSTANTS_SPREAD = 3.0
#: A term leads where it has this share of the formula. Its exponents are measured there, given
#: this many points for each coefficient.
LEADING_SHARE, FEWEST_LEADING = 0.7, 3
#: A term that leads on less than this share of a survey has a constant that hardly any data hold.
RARE_LEAD = 0.01
#: A path is this last share of a line through the ranges, since a ratio may start by levelling off.
#: Of a short line, as much is kept as spans the second, a log factor.
JUDGED_SHARE, AMPLE_PATH = 2 / 3, math.log(16)
#: A path that does not pass is measured again on this last share of itself, which then decides.
CONFIRMING_SHARE = 1 / 2
#: On a path no term's share changes by more than the first, nor by more than the second for each
#: unit of log size. The ratio would drift with the lead.
STEADY_SHARES, STEADY_SLOPE = 0.25, 0.05
#: A ratio that changes by less than this factor over a whole path refutes nothing. A bounded
#: factor, such as the rounding of a tuning, can do that much. On a long path the default
#: tolerance allows no more than this either, or a lost logarithm would pass.
LEAST_CHANGE = 1.3
#: A path spans at least this log factor. A shorter one needs too many replicates.
SHORTEST_PATH = math.log(3.9)
#: This and its error are taken off the rise that a survey foresees, which favours long paths.
SHORTNESS_PENALTY = 0.15
#: A fold must fit the survey better by this many standard errors, as its place is fitted too.
SURE_FOLD = 2.5
#: A line that starts at a lower ratio than another has this many times the gap taken off its rise.
#: On a ridge, a factor of 2 would tie the line that climbs it with the one that leaves it.
LOW_START_PENALTY = 3.0
#: It is held against the lines with at least this share of its length.
RIVAL_LENGTH = 0.75
#: This many paths are measured, and more until each variable of each term has moved on one.
PATHS = 4

# Formulas on a table

#: Lines are pooled if their log ratio starts within this of the highest, beside its errors.
NEAR_HIGHEST = 0.2
#: A line meets a point whose logs are this near, as where a whole variable was rounded.
NEAR_POINT = 0.05
#: A direction is untested if the tested ones miss it by the first, or reach it only by a way that
#: is as long as the second.
NEW_DIRECTION, LONGEST_DETOUR = 0.25, 4.0
#: Each pool of parallel lines that is tried has this many times the lines of the one before.
POOL_FACTOR = 3
#: Lines are chosen on the rows that measure them, so growth must also show at this level.
LEVEL_OF_CHOSEN_LINES = 0.99
#: Outcomes are seldom shared out equally with this many rows for each value.
FEWEST_REPEATS = 3
#: A column that counts 1, 2, 3, … is a setting if the risk follows it, at this p-value.
TREND_CHANCE = 0.01

# Hints and warnings, which change no verdict

#: Outside these powers, a log factor is no likelier a cause of a gap than anything else.
LOG_POWERS = (0.15, 5.0)
#: A gap that three decimals do not show is not worth a word.
PRINTED_GAP = 5e-4
#: An accuracy or an R² ends within this range, as a share or in percent.
SCORE_RANGE = (0.1, 100.0)
#: A slope of this many times the prediction, and steeper by this much, says nothing of it.
TOO_STEEP_FACTOR, TOO_STEEP_GAP = 3.0, 1.0
#: A larger factor on the replicates is too uncertain to be quoted.
MOST_QUOTED_FACTOR = 1000
