//! A live cluster on loopback, as its clients and its results show it.

mod agreement;
mod outside_scheduler;
mod protocol;
mod random_agreement;
mod rest;
mod scaling;
mod slow_readers;
mod support;
mod trouble;
mod waits;
mod web;
