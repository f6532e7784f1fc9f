//! The search for λ̂, which Python drives by gathering the windows that it asks for.

use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;

use super::bounds::{Tally, Test};
use super::errors::check_signals;
use super::pickling::{Reduced, reduce};
use super::windows::{Request, Window};
use crate::error::Result;
use crate::numbers::{Cut, CutRange};
use crate::scan;

#[pyclass(frozen, module = "riskbound._core")]
pub struct Scope {
    core: scan::Scope,
}

#[pymethods]
impl Scope {
    #[new]
    #[pyo3(signature = (*, bottom, top, examples, elements, cheap_samples, max_bytes))]
    fn new(
        bottom: Cut,
        top: Cut,
        examples: usize,
        elements: usize,
        cheap_samples: bool,
        max_bytes: usize,
    ) -> Self {
        let core = scan::Scope {
            axis: CutRange::new(bottom, top),
            examples,
            elements,
            cheap_samples,
            max_bytes,
        };
        Self { core }
    }
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Search {
    core: scan::Search,
}

#[pymethods]
impl Search {
    #[staticmethod]
    fn exact(test: &Test, scope: &Scope) -> Self {
        let core = scan::Search::exact(test.core.clone(), scope.core);
        Self { core }
    }

    #[staticmethod]
    fn in_groups(test: &Test, scope: &Scope, groups: usize) -> Result<Self> {
        let core = scan::Search::in_groups(test.core.clone(), scope.core, groups)?;
        Ok(Self { core })
    }

    #[staticmethod]
    fn for_sweep_end(test: &Test, scope: &Scope) -> Result<Self> {
        let core = scan::Search::for_sweep_end(test.core.clone(), scope.core)?;
        Ok(Self { core })
    }

    #[getter]
    fn request(&self) -> Option<Request> {
        self.core.request().map(|core| Request {
            core,
            group_ranges: self.core.group_ranges(),
        })
    }

    fn after(&self, py: Python, window: &Window) -> Result<Self> {
        let core = py.detach(|| {
            self.core
                .after(&window.core, &mut scan::Pacer::new(&check_signals))
        })?;
        Ok(Self { core })
    }

    fn without_sample(&self) -> Result<Self> {
        let core = self.core.without_sample()?;
        Ok(Self { core })
    }

    #[getter]
    fn answers(&self) -> PyResult<Vec<Answer>> {
        let missing = || PyAttributeError::new_err("this search has found no answers");
        let answers = self.core.answers().ok_or_else(missing)?;
        Ok(answers
            .iter()
            .cloned()
            .map(|core| Answer { core })
            .collect())
    }

    #[getter]
    fn sweep_end(&self) -> PyResult<Cut> {
        let missing = || PyAttributeError::new_err("this search is not for the end of a sweep");
        self.core.sweep_end().ok_or_else(missing)
    }

    #[staticmethod]
    fn _from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let core = borsh::from_slice(bytes)?;
        Ok(Self { core })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce::<Self>(py, &self.core)
    }
}

#[pyclass(frozen, module = "riskbound._core")]
pub struct Answer {
    core: scan::Answer,
}

#[pymethods]
impl Answer {
    #[getter]
    fn cut(&self) -> Option<Cut> {
        self.core.cut
    }

    #[getter]
    fn losses(&self) -> Tally {
        let core = self.core.losses.clone();
        Tally { core }
    }

    #[getter]
    fn precision(&self) -> usize {
        self.core.precision
    }

    #[staticmethod]
    fn _from_bytes(bytes: &[u8]) -> PyResult<Self> {
        let core = borsh::from_slice(bytes)?;
        Ok(Self { core })
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<Reduced<'py>> {
        reduce::<Self>(py, &self.core)
    }
}
