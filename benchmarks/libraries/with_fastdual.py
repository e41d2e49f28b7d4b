"""fastdual, through its public functions, on NumPy arrays, allocating its results."""

from functools import partial

import numpy as np
from scipy.special import erf

import fastdual as fd

from ..formulas import namespace
from ..workloads import columns_of, halves
from . import Call


def modes(workload, dtype):
    if workload.name in ("camera", "elastic"):
        return ["rows", "columns"]
    if workload.name == "logistic":
        return ["separately", "one-series"]
    return ["operators", "vectorize"] if workload.name == "records-expression" else ["plain"]


def prepare(workload, mode, columns):
    f = workload.formula(namespace(np, columns[0].dtype, erf=erf))
    if workload.directional:
        duals = map(fd.DualArray, *halves(columns))
        return Call(partial(fd.vectorize(f) if mode == "vectorize" else f, *duals), _parts)
    if workload.name == "taylor":
        return Call(partial(fd.derivatives(f, workload.order), *columns))
    g, args = _transformed(workload, mode, f, columns)
    return Call(partial(g, *args), list if workload.summed else columns_of)


def _transformed(workload, mode, f, columns):
    variables = workload.variables
    p = np.array(workload.shared, columns[0].dtype)
    match workload.name, mode:
        case "logistic", "one-series":
            series = fd.derivatives(f, 2)
            return fd.vmap(lambda *sample: tuple(series(*sample))[1:]), columns
        case "logistic", _:
            slope, curvature = fd.derivative(f), fd.derivative(f, order=2)
            return fd.vmap(lambda *sample: (slope(*sample), curvature(*sample))), columns
        case "greeks", _:
            first, gamma = fd.value_and_grad(f, variables), fd.derivative(f, order=2)
            return fd.vmap(lambda *option: (first(*option), gamma(*option))), columns
        case "peak", _:
            return fd.vmap(fd.grad(f, variables)), columns
        case "camera", "columns":
            return fd.vmap(fd.jacobian(f, variables)), columns
        case "camera", "rows":
            return fd.vmap(fd.jacobian(lambda row: np.array(f(*row)))), [np.stack(columns, 1)]
        case "elastic", "columns":
            return fd.vmap(fd.hessian(f, variables)), columns
        case "elastic", "rows":
            matrices = np.stack(columns, 1).reshape(-1, 3, 3)
            return fd.vmap(fd.hessian(lambda matrix: f(*matrix.ravel()))), [matrices]
        case "fit-jacobian", _:
            return fd.fit_jacobian(f), [*columns, *p]
        case "fit-gradient", _:
            return fd.grad(lambda p, t, y: np.sum(f(t, y, *p))), [p, *columns]
    return fd.derivative(f), columns


def _parts(duals):
    return [duals.re, duals.ep]
