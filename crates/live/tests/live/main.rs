//! A live cluster on loopback, as its clients and its results show it.

mod agreement;
mod protocol;
mod support;
mod trouble;
mod web;
