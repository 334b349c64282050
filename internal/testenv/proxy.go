package testenv

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy forwards loopback connections to a server, and can cut its clients off.
type Proxy struct {
	Addr string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

// StartProxy forwards to target until the test ends.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	p := &Proxy{Addr: listener.Addr().String()}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Mend()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", target)
			if err != nil {
				_ = client.Close()
				continue
			}
			p.mu.Lock()
			p.conns = append(p.conns, client, server)
			p.mu.Unlock()
			go p.forward(client, server)
			go p.forward(server, client)
		}
	}()
	return p
}

func (p *Proxy) forward(from, to net.Conn) {
	_, _ = io.Copy(lossy{p, to}, from) // ends when either side closes
	_ = to.Close()
}

type lossy struct {
	proxy *Proxy
	out   io.Writer
}

func (l lossy) Write(data []byte) (int, error) {
	l.proxy.mu.Lock()
	cut := l.proxy.cut
	l.proxy.mu.Unlock()
	if cut {
		return len(data), nil
	}
	return l.out.Write(data)
}

// Cut makes all traffic vanish, with no word to either side.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = true
}

// Mend lets traffic through again. It closes the open connections, which have lost bytes.
func (p *Proxy) Mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.cut, p.conns = false, nil
}
