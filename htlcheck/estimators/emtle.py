"""EMTLe, from "Effective Multiclass Transfer for Hypothesis Transfer Learning".

It has two levels: the LS-SVM, and the leave-one-out hinge loss of its transfer weights.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_solve, lapack
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from htlcheck.arrays import Array, in_blocks
from htlcheck.errors import (
    InputError,
    require_choice,
    require_count,
    require_finite,
    require_positive,
)
from htlcheck.estimators.dense import SINGULAR, KernelExpansion, require_dense_memory
from htlcheck.estimators.ridge_kernels import kernel_matrix
from htlcheck.estimators.sources import (
    KeepsSources,
    each_source,
    inputs_for,
    is_frame,
    require_fitted,
)
from htlcheck.estimators.subgradient import SubgradientTrace, subgradient_method
from htlcheck.estimators.validation import query_data


def ls_svm_inverse(K: Array, costs: Array) -> tuple[Array, Array]:
    """The maps from labels to an LS-SVM's dual coefficients, and to its intercept.

    They are the blocks of the inverse of [[K + diag(1/costs), 1], [1ᵀ, 0]].
    """
    n = len(K)
    # A constant added to K changes neither block, and fills the null space that centring leaves.
    system = K + K.trace() / n**2 + np.diag(1 / costs)
    factor, failed = lapack.dpotrf(system)
    if failed or not lapack.dpocon(factor, np.linalg.norm(system, 1))[0] > SINGULAR:
        raise InputError(
            f"K + I/C is singular to working precision at C = {costs.max():g}. Standardise the "
            "columns of X that have a very large spread, or use a smaller C."
        )
    inverse = cho_solve((factor, False), np.eye(n))
    row_sums = inverse.sum(axis=0)
    to_intercept = row_sums / row_sums.sum()
    return inverse - np.outer(row_sums, to_intercept), to_intercept


class BilevelProblem:
    """K is the kernel matrix and Y one-hot. Column j of F holds scores for class owner[j]."""

    def __init__(self, K: Array, Y: Array, F: Array, owner: Array, C: float) -> None:
        self.P, self._to_intercept = ls_svm_inverse(K, np.full(len(K), C))
        self.C = C
        self.Y, self.F, self.owner = Y, F, owner
        self.to_classes = np.eye(Y.shape[1])[owner]
        diagonal = self.P.diagonal()[:, None]
        self.base = Y - self.P @ Y / diagonal
        self.slopes = self.P @ F / diagonal
        self._rows, self._truth = np.arange(len(K)), Y.argmax(axis=1)
        self._slopes_of_truth = (self.slopes * Y[:, owner]).sum(axis=0)

    def leave_one_out(self, beta: Array) -> Array:
        """Ŷ: each example's scores from the model fitted without it."""
        return self.base + (self.slopes * beta) @ self.to_classes

    def fitted_without_transfer(self) -> Array:
        """The training examples' scores at β = 0, from the model fitted to all of them."""
        return self.Y - self.P @ self.Y / self.C

    def hinge(self, beta: Array) -> tuple[float, Array]:
        """Σ_i max_c (1 − [c = y_i] + Ŷ_ic − Ŷ_i,y_i), and a subgradient of it."""
        scores = self.leave_one_out(beta)
        augmented = scores + (1 - self.Y)
        rivals = augmented.argmax(axis=1)
        loss = (augmented[self._rows, rivals] - scores[self._rows, self._truth]).sum()
        slopes_of_rivals = (self.slopes * (rivals[:, None] == self.owner)).sum(axis=0)
        return float(loss), slopes_of_rivals - self._slopes_of_truth

    def objective(self, beta: Array, lam: float, anchor: float = 0.0) -> tuple[float, Array]:
        """L(β) = (λ/2)‖β − anchor‖² + hinge, and a subgradient of it."""
        loss, slope = self.hinge(beta)
        away = beta - anchor
        return float(lam / 2 * (away @ away) + loss), lam * away + slope

    def lower_level(self, beta: Array) -> tuple[Array, Array]:
        """The LS-SVM's dual coefficients and intercepts, one column or entry for each class."""
        residual = self.Y - (self.F * beta) @ self.to_classes
        return self.P @ residual, self._to_intercept @ residual


class EMTLeClassifier(ClassifierMixin, KeepsSources):
    """A multiclass LS-SVM whose scores are biased by β times the sources' class probabilities.

    Parameters
    ----------
    sources : sequence of fitted classifiers, default=()
        Each knows all or some of the target's classes, which are matched by label. Decision
        scores become probabilities by a softmax, which for an SVM's margins is nearly uniform;
        scikit-learn's `CalibratedClassifierCV` makes a better source of one.
    C : float, default=10.0
        The LS-SVM's weight on the squared error.
    lam : float, optional
        The penalty λ on β. The default is Ao's 2·exp(e₀ − e₁), where e₀ and e₁ are the error
        rates on the training set of the LS-SVM without transfer and of the sources' summed
        probabilities.
    kernel : {"linear", "rbf"}, default="linear"
        The LS-SVM's kernel. With either, moving the inputs' origin does not change the fit.
    gamma : float, optional
        The γ of "rbf", by default one over the number of columns.
    steps : int, default=1000
        The number of steps of the subgradient method, which starts at β = 1.
    iterate : {"last", "best", "average"}, default="last"
        Which β to keep. The paper keeps the last.
    shrink_to : float, default=0.0
        The β that the penalty pulls towards. The paper's is 0.
    beta : float, optional
        A number that fixes every weight, in place of learning them.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The target's labels, sorted.
    beta_ : ndarray of shape (n_weights,)
        The transfer weights.
    beta_labels_ : list of tuple
        For each weight, the position of its source and its label.
    lam_ : float
        The λ that was used.
    trace_ : SubgradientTrace or None
        Every iterate, or None when nothing was learned.
    loo_scores_ : ndarray of shape (n, n_classes)
        The leave-one-out scores at `beta_`.
    intercept_ : ndarray of shape (n_classes,)
        The LS-SVM's intercepts.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> source = LogisticRegression().fit([[0], [1], [4], [5]], ["cat", "cat", "dog", "dog"])
    >>> EMTLeClassifier([source]).fit([[1], [6]], ["cat", "dog"]).predict([[0], [7]]).tolist()
    ['cat', 'dog']
    """

    _source_parameter = "sources"

    def __init__(
        self,
        sources: Sequence[Any] = (),
        C: float = 10.0,
        lam: float | None = None,
        kernel: str = "linear",
        *,
        gamma: float | None = None,
        steps: int = 1000,
        iterate: str = "last",
        shrink_to: float = 0.0,
        beta: float | None = None,
    ) -> None:
        self.sources = sources
        self.C = C
        self.lam = lam
        self.kernel = kernel
        self.gamma = gamma
        self.steps = steps
        self.iterate = iterate
        self.shrink_to = shrink_to
        self.beta = beta

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the transfer weights, and fit the LS-SVM with them.

        Parameters
        ----------
        X : array-like of shape (n, d)
            The target's inputs. A data frame reaches the sources that were fitted to one.
        y : array-like of shape (n,)
            Their labels, of at least two classes.

        Returns
        -------
        EMTLeClassifier
            This estimator, fitted.
        """
        C = require_positive("C", self.C)
        require_choice("kernel", self.kernel, ("linear", "rbf"))
        inputs, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        self.classes_, truth = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError("EMTLe needs examples of at least 2 classes, and y has 1 class")
        gamma = 1 / inputs.shape[1] if self.gamma is None else require_positive("gamma", self.gamma)
        require_dense_memory(len(inputs), 5)
        owner = self._match_classes()
        # The free intercept absorbs any origin, but inner products far from it lose their digits.
        self._origin = inputs.mean(axis=0)
        centred = inputs - self._origin
        problem = BilevelProblem(
            kernel_matrix(self.kernel, gamma, centred, centred),
            np.eye(len(self.classes_))[truth],
            self._source_scores(X if is_frame(X) else inputs),
            owner,
            C,
        )
        self.lam_ = _default_lam(problem) if self.lam is None else require_positive("lam", self.lam)
        self.beta_ = self._transfer_weights(problem)
        self.loo_scores_ = problem.leave_one_out(self.beta_)
        dual, self._intercept = problem.lower_level(self.beta_)
        self._expansion = KernelExpansion(centred, dual, self.kernel, gamma)
        absorbed = self._origin @ centred.T @ dual if self.kernel == "linear" else 0.0
        self.intercept_ = self._intercept - absorbed
        self._transfer = self.beta_[:, None] * problem.to_classes
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Score each class.

        Parameters
        ----------
        X : array-like of shape (n_queries, d)
            The inputs to score.

        Returns
        -------
        ndarray of shape (n_queries, n_classes) or (n_queries,)
            The scores; for two classes, the second minus the first.
        """
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """Choose the label with the highest score.

        Parameters
        ----------
        X : array-like of shape (n_queries, d)
            The inputs to classify.

        Returns
        -------
        ndarray of shape (n_queries,)
            Entries of `classes_`.
        """
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def _scores(self, X: Any) -> Array:
        def block(rows: Any) -> Array:
            own = self._expansion(np.asarray(rows, dtype=float) - self._origin) + self._intercept
            return own + self._source_scores(rows) @ self._transfer

        queries, entries = query_data(self, X), len(self._expansion.X) + len(self.classes_)
        return in_blocks(block, X if is_frame(X) else queries, entries)

    def _match_classes(self) -> Array:
        """Pair the sources' columns with the target's classes; returns each pair's class."""
        targets = self.classes_.tolist()
        self._columns: list[tuple[Any, list[int]]] = []
        self.beta_labels_: list[tuple[int, Any]] = []
        for position, source in enumerate(each_source(self.sources)):
            require_fitted(source, "Fit it on the source's data first.")
            if not hasattr(source, "classes_"):
                raise InputError(f"source {position} is no fitted classifier: it has no classes_")
            known = np.asarray(source.classes_).tolist()
            shared = [label for label in targets if label in known]
            if not shared:
                raise InputError(
                    f"source {position} knows the classes {known}, and none is among the "
                    f"target's {targets}. Labels are matched by value and type."
                )
            self._columns.append((source, [known.index(label) for label in shared]))
            self.beta_labels_ += [(position, label) for label in shared]
        return np.array([targets.index(label) for _, label in self.beta_labels_], dtype=int)

    def _source_scores(self, X: Any) -> Array:
        blocks = [class_probabilities(source, X)[:, columns] for source, columns in self._columns]
        return np.hstack([np.empty((len(X), 0)), *blocks])

    def _transfer_weights(self, problem: BilevelProblem) -> Array:
        iterate = require_choice("iterate", self.iterate, ("last", "best", "average"))
        anchor = require_finite("shrink_to", self.shrink_to)
        steps = require_count("steps", self.steps)
        ones = np.ones(len(problem.owner))
        self.trace_: SubgradientTrace | None = None
        if self.beta is not None:
            return ones * require_finite("beta", self.beta)
        if ones.size == 0:
            return ones
        objective = partial(problem.objective, lam=self.lam_, anchor=anchor)
        self.trace_ = subgradient_method(objective, ones, self.lam_, steps)
        return getattr(self.trace_, iterate)


def class_probabilities(source: Any, X: Any) -> Array:
    """One column for each of `source.classes_`."""
    inputs = inputs_for(source, X)
    if hasattr(source, "predict_proba"):
        scores = np.asarray(source.predict_proba(inputs), dtype=float)
    elif hasattr(source, "decision_function"):
        margins = np.asarray(source.decision_function(inputs), dtype=float)
        if margins.ndim == 1:
            margins = np.column_stack([np.zeros_like(margins), margins])
        scores = softmax(margins, axis=1)
    else:
        raise InputError(f"the source {source!r} has neither predict_proba nor decision_function")
    one_against_one = getattr(source, "decision_function_shape", None) == "ovo"
    pairwise = one_against_one and scores.shape[1] > 2 and not hasattr(source, "predict_proba")
    if pairwise or scores.shape[1] != len(source.classes_) or not np.isfinite(scores).all():
        raise InputError(
            f"the source {source!r} must give one finite score for each class; "
            "for an SVC, set decision_function_shape='ovr'"
        )
    return scores


def _default_lam(problem: BilevelProblem) -> float:
    truth = problem.Y.argmax(axis=1)
    without_transfer = np.mean(problem.fitted_without_transfer().argmax(axis=1) != truth)
    of_sources = np.mean((problem.F @ problem.to_classes).argmax(axis=1) != truth)
    return float(2 * np.exp(without_transfer - of_sources))
