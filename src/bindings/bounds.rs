//! Tallies of losses, and bounds with their targets.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::bounds::{self, Losses, Target};
use crate::error::{Error, Result};
use crate::tails::binomial::MAX_TRIALS;
use crate::tally::{self, Run};

type Array<'py, T> = pyo3::Bound<'py, PyArray1<T>>;
/// The arguments of `Test`, and below those of `Tally.of_counts`, from which pickle rebuilds them.
type TestArguments = (String, f64, f64, Option<f64>);
type TallyArguments = (Vec<f64>, Vec<u64>);

#[pyclass(frozen, eq, module = "riskbound._core")]
#[derive(PartialEq)]
pub struct Tally {
    pub core: tally::Tally,
}

#[pymethods]
impl Tally {
    #[new]
    fn new(py: Python, losses: PyReadonlyArray1<f64>) -> PyResult<Self> {
        let losses = losses.as_slice()?;
        py.detach(|| {
            check_losses(losses)?;
            let core = losses.iter().copied().collect();
            Ok(Self { core })
        })
    }

    #[staticmethod]
    fn of_counts(py: Python, losses: Vec<f64>, counts: Vec<u64>) -> PyResult<Self> {
        if losses.len() != counts.len() {
            let (losses, counts) = (losses.len(), counts.len());
            return Err(Error::Invalid(format!("got {losses} losses but {counts} counts")).into());
        }
        check_losses(&losses)?;
        check_total(counts.iter().copied())?;
        let runs = std::iter::zip(losses, counts).map(|(loss, count)| Run { loss, count });
        Ok(py.detach(|| Self {
            core: tally::Tally::from_runs(runs.collect()),
        }))
    }

    #[getter]
    fn count(&self) -> u64 {
        self.core.count()
    }

    #[getter]
    fn mean(&self) -> f64 {
        self.core.mean()
    }

    fn merged(&self, py: Python, other: &Self) -> PyResult<Self> {
        check_total([self.count(), other.count()].into_iter())?;
        Ok(py.detach(|| Self {
            core: self.core.merged(&other.core),
        }))
    }

    fn arrays<'py>(&self, py: Python<'py>) -> (Array<'py, f64>, Array<'py, i64>) {
        let runs = self.core.runs().iter();
        (
            PyArray1::from_iter(py, runs.clone().map(|run| run.loss)),
            PyArray1::from_iter(py, runs.map(|run| run.count as i64)),
        )
    }

    fn __reduce__(&self, py: Python) -> PyResult<(Py<PyAny>, TallyArguments)> {
        let of_counts = py.get_type::<Self>().getattr("of_counts")?;
        let runs = self.core.runs().iter().map(|run| (run.loss, run.count));
        Ok((of_counts.unbind(), runs.unzip()))
    }
}

/// A bound, with the target that it tests losses against.
#[pyclass(frozen, module = "riskbound._core")]
pub struct Test {
    pub core: bounds::Test,
}

#[pymethods]
impl Test {
    #[new]
    #[pyo3(signature = (name, max_risk, delta, cv = None))]
    fn new(name: &str, max_risk: f64, delta: f64, cv: Option<f64>) -> Result<Self> {
        let core = bounds::Test::new(name, Target { max_risk, delta }, cv)?;
        Ok(Self { core })
    }

    fn passes(&self, losses: &pyo3::Bound<PyAny>) -> PyResult<bool> {
        with_losses(losses, |losses| self.core.passes(losses))
    }

    fn passes_all_lower(&self, py: Python, losses: &Tally) -> Result<bool> {
        py.detach(|| self.core.clears(&losses.core))
    }

    fn p_value(&self, losses: &pyo3::Bound<PyAny>) -> PyResult<f64> {
        with_losses(losses, |losses| self.core.p_value(losses))
    }

    fn upper(&self, losses: &pyo3::Bound<PyAny>) -> PyResult<f64> {
        with_losses(losses, |losses| self.core.upper(losses))
    }

    fn __reduce__(&self, py: Python) -> (Py<PyType>, TestArguments) {
        let Target { max_risk, delta } = self.core.target;
        let arguments = (self.core.name.clone(), max_risk, delta, self.core.cv);
        (py.get_type::<Self>().unbind(), arguments)
    }
}

/// Runs `work` without the GIL, on a `Tally` or on an array in its order.
fn with_losses<T: Send>(
    losses: &pyo3::Bound<PyAny>,
    work: impl FnOnce(Losses) -> Result<T> + Send,
) -> PyResult<T> {
    let py = losses.py();
    if let Ok(tally) = losses.cast::<Tally>() {
        let tally = &tally.get().core;
        return Ok(py.detach(|| work(Losses::Tallied(tally)))?);
    }
    let array: PyReadonlyArray1<f64> = losses.extract()?;
    let view = array.as_array();
    Ok(py.detach(|| {
        check_losses(view)?;
        work(Losses::Ordered {
            count: view.len() as u64,
            losses: &mut view.iter().copied(),
        })
    })?)
}

fn check_losses<'a>(losses: impl IntoIterator<Item = &'a f64>) -> Result<()> {
    let mut losses = losses.into_iter().enumerate();
    match losses.find(|(_, loss)| !(0.0..f64::INFINITY).contains(*loss)) {
        Some((index, loss)) => Err(Error::Invalid(format!(
            "losses must be finite and not negative, got {loss:?} at index {index}"
        ))),
        None => Ok(()),
    }
}

fn check_total(counts: impl Iterator<Item = u64>) -> Result<()> {
    if counts.fold(0, u64::saturating_add) > MAX_TRIALS as u64 {
        return Err(Error::Invalid(
            "a tally holds up to 2**53 - 1 examples".into(),
        ));
    }
    Ok(())
}
