// Package chaos is the fault test, built with the tag chaos and run by `task chaos`.
//
// It starts a three-node NATS cluster, Redis, a coordinator and four workers as real processes on
// loopback, submits jobs and lifecycles in waves, and injects one fault during each wave, in a seeded order. A
// checker that uses none of mars's code then reads SQLite, Redis, git and /proc.
package chaos
