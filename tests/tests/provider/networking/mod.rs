mod address;
mod firewall;
mod instance_group;
mod network;
mod subnetwork;
