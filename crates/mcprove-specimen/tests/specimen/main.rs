//! The specimen's binary, driven over each transport.

mod command_line;
mod http;
mod stdio;
mod support;
