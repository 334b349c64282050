//go:build nofence

package queue

const fencing = false
