//! Pickling by way of the core's own serialisation.

use borsh::BorshSerialize;
use pyo3::PyTypeInfo;
use pyo3::prelude::*;

/// What `__reduce__` returns: a function, and the arguments from which it rebuilds the object.
pub type Reduced<'py> = (Bound<'py, PyAny>, (Vec<u8>,));

/// Has `Class._from_bytes` rebuild an object from its `state`.
pub fn reduce<'py, Class: PyTypeInfo>(
    py: Python<'py>,
    state: &impl BorshSerialize,
) -> PyResult<Reduced<'py>> {
    let from_bytes = py.get_type::<Class>().getattr("_from_bytes")?;
    Ok((from_bytes, (borsh::to_vec(state)?,)))
}
