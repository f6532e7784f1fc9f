//! The kernels of the built-in families and losses. Results are flat.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, ensure, filled, flat};
use crate::tasks::ranks::{self, Ranking};
use crate::tasks::tree::Hierarchy;
use crate::tasks::{bins, intervals};
use crate::with_values;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyfunction]
pub fn rank_levels<'py>(
    py: Python<'py>,
    scores: Numbers,
    width: usize,
    ranking: (bool, f64, f64),
    labels: Option<Array<i64>>,
) -> PyResult<Floats<'py>> {
    let (scores, (with_mass, penalty, free)) = (scores.table(width)?, ranking);
    let ranking = Ranking {
        with_mass,
        penalty,
        free,
    };
    let Some(labels) = labels.as_ref().map(flat).transpose()? else {
        return filled(py, scores.values.count(), |levels| {
            ranking.levels(scores, levels)
        });
    };
    ensure(labels.len() == scores.rows())?;
    filled(py, labels.len(), |levels| {
        ranking.label_levels(scores, labels, levels)
    })
}

#[pyfunction]
pub fn raise_best<'py>(
    py: Python<'py>,
    scores: Numbers,
    width: usize,
) -> PyResult<Bound<'py, PyAny>> {
    let table = scores.table(width)?;
    with_values!(table.values, scores => {
        Ok(filled(py, scores.len(), |raised| ranks::raise_best(table, scores, raised))?.into_any())
    })
}

/// The parents, spans and class order of a `riskbound.Tree`, which has checked them.
#[derive(FromPyObject)]
pub struct Tree<'py>(Array<'py, i64>, Array<'py, i64>, Array<'py, i64>);

impl Tree<'_> {
    fn hierarchy(&self) -> PyResult<Hierarchy<'_>> {
        let spans = flat(&self.1)?.as_chunks().0;
        Ok(Hierarchy {
            parents: flat(&self.0)?,
            spans,
            order: flat(&self.2)?,
        })
    }
}

#[pyfunction]
pub fn ancestor_levels<'py>(py: Python<'py>, scores: Numbers, tree: Tree) -> PyResult<Floats<'py>> {
    let tree = tree.hierarchy()?;
    let scores = scores.table(tree.order.len())?;
    filled(py, scores.values.count(), |levels| {
        tree.ancestor_levels(scores, levels)
    })
}

#[pyfunction]
pub fn tree_steps<'py>(
    py: Python<'py>,
    levels: Numbers,
    labels: Array<i64>,
    tree: Tree,
    depth: usize,
) -> PyResult<Floats<'py>> {
    let (tree, labels) = (tree.hierarchy()?, flat(&labels)?);
    let levels = levels.table(tree.order.len())?;
    ensure(labels.len() == levels.rows())?;
    filled(py, labels.len() * (depth + 1) * 2, |steps| {
        tree.distance_steps(levels, labels, depth, steps.as_chunks_mut().0)
    })
}

#[pyfunction]
pub fn bin_steps<'py>(
    py: Python<'py>,
    levels: Numbers,
    truths: Array<f64>,
    pairs: usize,
    bins: Array<f64>,
    cap: f64,
) -> PyResult<Vec<(Floats<'py>, Floats<'py>, f64)>> {
    let (truths, bins) = (flat(&truths)?, flat(&bins)?);
    let levels = levels.table(bins.len())?;
    ensure(truths.len() == levels.rows() && bins.is_sorted())?;
    let staircases = py.detach(|| bins::distance_steps(levels, truths, pairs, bins, cap));
    let arrays =
        |s: bins::Staircase| (s.levels.into_pyarray(py), s.sizes.into_pyarray(py), s.floor);
    Ok(staircases.into_iter().map(arrays).collect())
}

#[pyfunction]
pub fn interval_ends<'py>(
    py: Python<'py>,
    outputs: Numbers,
    width: usize,
    min_width: f64,
    lam: f64,
) -> PyResult<Floats<'py>> {
    let outputs = outputs.table(width)?;
    filled(py, 2 * outputs.rows(), |ends| {
        intervals::intervals(outputs, min_width, lam, ends)
    })
}

#[pyfunction]
pub fn interval_levels<'py>(
    py: Python<'py>,
    outputs: Numbers,
    width: usize,
    min_width: f64,
    truths: Array<f64>,
) -> PyResult<Floats<'py>> {
    let (outputs, truths) = (outputs.table(width)?, flat(&truths)?);
    ensure(truths.len() == outputs.rows())?;
    filled(py, truths.len(), |levels| {
        intervals::label_levels(outputs, min_width, truths, levels)
    })
}
