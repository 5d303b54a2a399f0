mod power;
mod preemption;
pub mod queued;
mod rules;
pub mod vm;
