mod power;
mod preemption;
mod queued;
mod rules;
mod vm;
