//! The kernels of the built-in families and losses. Results are flat.

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;

use super::arrays::{Array, Numbers, check_fit, filled, filled_with_records, flat, records};
use crate::kernels::ranks;
use crate::kernels::tree::Hierarchy;
use crate::kernels::{bins, intervals, masked};
use crate::with_values;

type Floats<'py> = Bound<'py, PyArray1<f64>>;

#[pyclass(frozen, module = "riskbound._core")]
pub struct Ranking {
    core: ranks::Ranking,
}

#[pymethods]
impl Ranking {
    #[new]
    fn new(with_mass: bool, penalty: f64, free_ranks: f64) -> Self {
        let core = ranks::Ranking {
            with_mass,
            penalty,
            free_ranks,
        };
        Self { core }
    }

    fn levels<'py>(&self, py: Python<'py>, scores: Numbers, width: usize) -> PyResult<Floats<'py>> {
        let scores = scores.table(width)?;
        filled(py, scores.values.count(), |levels| {
            self.core.levels(scores, levels)
        })
    }

    fn label_levels<'py>(
        &self,
        py: Python<'py>,
        scores: Numbers,
        width: usize,
        labels: Array<i64>,
    ) -> PyResult<Floats<'py>> {
        let (scores, labels) = (scores.table(width)?, flat(&labels)?);
        check_fit(labels.len() == scores.rows())?;
        filled(py, labels.len(), |levels| {
            self.core.label_levels(scores, labels, levels)
        })
    }

    fn levels_at<'py>(
        &self,
        py: Python<'py>,
        scores: Numbers,
        width: usize,
        places: Array<i64>,
    ) -> PyResult<Floats<'py>> {
        let (scores, places) = (scores.table(width)?, flat(&places)?);
        filled(py, places.len(), |levels| {
            self.core.levels_at(scores, places, levels)
        })
    }

    fn members<'py>(
        &self,
        py: Python<'py>,
        scores: Numbers,
        width: usize,
        lams: Array<f64>,
    ) -> PyResult<Bound<'py, PyArray1<u8>>> {
        let (scores, lams) = (scores.table(width)?, flat(&lams)?);
        check_fit(lams.len() == scores.rows())?;
        filled(py, scores.values.count(), |sets| {
            self.core.members(scores, lams, sets)
        })
    }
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

#[pyfunction]
pub fn masked_extremes<'py>(
    py: Python<'py>,
    values: Numbers,
    mask: Array<u8>,
    width: usize,
    highest: bool,
) -> PyResult<Floats<'py>> {
    let (table, mask) = (values.table(width)?, flat(&mask)?);
    check_fit(mask.len() == table.values.count())?;
    filled(py, table.rows(), |extremes| {
        masked::extremes(table, mask, highest, extremes)
    })
}

/// The parents, spans and class order of a `riskbound.Tree`, which has checked them.
#[derive(FromPyObject)]
pub struct Tree<'py> {
    parents: Array<'py, i64>,
    spans: Array<'py, i64>,
    order: Array<'py, i64>,
}

impl Tree<'_> {
    fn hierarchy(&self) -> PyResult<Hierarchy<'_>> {
        let spans = records(flat(&self.spans)?)?;
        Ok(Hierarchy {
            parents: flat(&self.parents)?,
            spans,
            order: flat(&self.order)?,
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
    check_fit(labels.len() == levels.rows())?;
    filled_with_records(py, labels.len() * (depth + 1), |steps| {
        tree.distance_steps(levels, labels, depth, steps)
    })
}

/// The staircases of all examples, end to end.
#[pyclass(frozen, get_all, module = "riskbound._core")]
pub struct BinSteps {
    levels: Py<PyArray1<f64>>,
    sizes: Py<PyArray1<f64>>,
    floors: Py<PyArray1<f64>>,
    offsets: Py<PyArray1<i64>>,
}

#[pyfunction]
pub fn bin_steps(
    py: Python,
    levels: Numbers,
    truths: Array<f64>,
    pairs: usize,
    bins: Array<f64>,
    cap: f64,
) -> PyResult<BinSteps> {
    let (truths, bins) = (flat(&truths)?, flat(&bins)?);
    let levels = levels.table(bins.len())?;
    check_fit(truths.len() == levels.rows() && bins.is_sorted())?;
    let bins = bins::Bins { centres: bins, cap };
    let staircases = py.detach(|| bins::distance_steps(levels, truths, pairs, bins));
    Ok(BinSteps {
        levels: staircases.levels.into_pyarray(py).unbind(),
        sizes: staircases.sizes.into_pyarray(py).unbind(),
        floors: staircases.floors.into_pyarray(py).unbind(),
        offsets: staircases.offsets.into_pyarray(py).unbind(),
    })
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
    filled_with_records(py, outputs.rows(), |ends| {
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
    check_fit(truths.len() == outputs.rows())?;
    filled(py, truths.len(), |levels| {
        intervals::label_levels(outputs, min_width, truths, levels)
    })
}
