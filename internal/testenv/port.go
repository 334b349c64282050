package testenv

import (
	"math/rand/v2"
	"net"
	"testing"
)

// The kernel gives out ports from 32768 up, to listeners on port 0 and to outgoing connections alike.
const (
	firstPort = 20000
	portCount = 10000
)

// ReservePort returns a loopback port that stays the test's own until it ends, also while nothing listens on
// it, so a server can be started late, killed and started again. The port is below the kernel's range, and a
// UDP socket of the same number keeps other tests off it, in this process and in others.
func ReservePort(t testing.TB) int {
	t.Helper()
	loopback, start := net.IPv4(127, 0, 0, 1), rand.IntN(portCount)
	for i := range portCount {
		port := firstPort + (start+i)%portCount
		claim, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if probe, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port}); err == nil {
			Must(t, probe.Close())
			return port
		}
	}
	t.Fatal("no loopback port is free")
	return 0
}
