//! Drives the real `Sender` and `Acknowledger` through models of gateways, a broker and a collector,
//! under a simulated clock. A seed decides everything, so a failure can be repeated.
//!
//! `chaos` mixes all faults at random. `scenarios` checks how well single ones are handled.

mod broker;
mod chaos;
mod collector;
mod gateway;
mod network;
mod scenarios;
mod world;
