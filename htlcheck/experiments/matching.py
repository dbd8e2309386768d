"""Conditional distribution matching (CDM), in the form that moves the labels only.

Du's CDM is that of Wang and Schneider, "Flexible Transfer Learning under Support and Model
Shift" (2014), which moves the inputs too. This one leaves the inputs where they are, and so is
nearer to Wang, Huang and Schneider, "Active Transfer Learning under Model Shift" (2014).
Neither paper was at hand.

Labels are standardised by the source's. Those of the source are moved to z = y·w(X) + b(X),
with smooth w and b, to minimise

    ‖Û[z | X_so] − Û[y | X_ta]‖²_HS + penalty·mean((w − 1)² + b²),

where Û[y | X] = ψ(y)(L + nρI)⁻¹φ(X)ᵀ is the empirical conditional embedding, with RBF kernels
on inputs and labels. Kernel ridge is then fitted to both samples.
"""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from sklearn.model_selection import KFold

from htlcheck.arrays import Array
from htlcheck.estimators.ridge import KernelRidge
from htlcheck.estimators.ridge_kernels import kernel_matrix

EMBEDDING_RIDGE = 1e-3
PENALTIES = (0.01, 0.3, 10.0)
FOLDS, ITERATIONS = 3, 40


class Matching:
    def __init__(self, X_source: Array, y_source: Array, gamma: float) -> None:
        self.X_source, self.gamma = X_source, gamma
        self.centre, self.unit = y_source.mean(), y_source.std() or 1.0
        self.y_source = (y_source - self.centre) / self.unit
        L = kernel_matrix("rbf", gamma, X_source, X_source)
        self.inverse = _regularised_inverse(L)
        #: w − 1 and b are this smoother times free vectors.
        self.smoother = L @ self.inverse
        self.within = self.inverse @ self.smoother

    def set_target(self, X: Array, y: Array) -> None:
        self.y_target = (y - self.centre) / self.unit
        of_target = _regularised_inverse(kernel_matrix("rbf", self.gamma, X, X))
        self.across = self.inverse @ kernel_matrix("rbf", self.gamma, self.X_source, X) @ of_target
        # Wide enough that labels far apart still pull on each other.
        self.label_gamma = 0.5 / np.mean(
            np.subtract.outer(self.y_source, self.y_target) ** 2 + 1e-12
        )

    def moved(self, free: Array) -> tuple[Array, Array, Array]:
        """z, w − 1 and b."""
        stretch, shift = free.reshape(2, -1) @ self.smoother
        return self.y_source * (1 + stretch) + shift, stretch, shift

    def objective(self, free: Array, penalty: float) -> tuple[float, Array]:
        """Its value, less the target's own constant term, and its gradient."""
        z, stretch, shift = self.moved(free)
        own = self._label_kernel(z, z, self.within)
        cross = self._label_kernel(z, self.y_target, self.across)
        pull = (cross.sum(axis=1) - own.sum(axis=1)) * z - cross @ self.y_target + own @ z
        by_z, weight = 4 * self.label_gamma * pull, penalty / len(z)
        value = own.sum() - 2 * cross.sum() + weight * (stretch @ stretch + shift @ shift)
        by_parts = np.array(
            [by_z * self.y_source + 2 * weight * stretch, by_z + 2 * weight * shift]
        )
        return float(value), (by_parts @ self.smoother).ravel()

    def _label_kernel(self, z: Array, others: Array, weights: Array) -> Array:
        """The labels' RBF kernel times the weights. In place, as most of the time goes here."""
        K = np.subtract.outer(z, others)
        K *= K
        K *= -self.label_gamma
        return np.multiply(np.exp(K, out=K), weights, out=K)

    def matched_labels(self, penalty: float) -> Array:
        start = np.zeros(2 * len(self.y_source))
        options = {"maxiter": ITERATIONS}
        found = minimize(self.objective, start, (penalty,), "L-BFGS-B", jac=True, options=options)
        return self.centre + self.unit * self.moved(found.x)[0]


def moved_labels(X_source: Array, y_source: Array, X: Array, y: Array) -> Array:
    """The source's labels, matched to the target's under the best penalty by K-fold."""
    distances = pdist(np.vstack([X_source[: len(X)], X]), "sqeuclidean")
    matching = Matching(X_source, y_source, 1 / (np.median(distances) or 1.0))
    errors = np.zeros(len(PENALTIES))
    for train, held in KFold(FOLDS).split(X):
        matching.set_target(X[train], y[train])
        inputs = np.vstack([X[train], X_source])
        for k, penalty in enumerate(PENALTIES):
            ridge = KernelRidge(EMBEDDING_RIDGE, gamma=matching.gamma, center=True)
            ridge.fit(inputs, np.append(y[train], matching.matched_labels(penalty)))
            errors[k] += np.sum((ridge.predict(X[held]) - y[held]) ** 2)
    matching.set_target(X, y)
    return matching.matched_labels(PENALTIES[errors.argmin()])


def _regularised_inverse(L: Array) -> Array:
    return np.linalg.inv(L + len(L) * EMBEDDING_RIDGE * np.eye(len(L)))
