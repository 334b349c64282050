//go:build nofence

package coordinator

const fencing = false
