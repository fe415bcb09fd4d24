//! Drives the real binary. One test program keeps the build short.

mod support;
