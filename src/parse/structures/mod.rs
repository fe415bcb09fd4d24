//! A frame, a row, a span or a message history goes in, and is read by its own rules. `parts/` maps what one record
//! holds, and `calls/` joins the parts of all records into calls.

pub mod audit;
pub mod calls;
pub mod frame;
pub mod parts;
pub mod row;
pub mod webhook;
