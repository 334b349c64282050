package main

import (
	"context"
	"crypto/tls"
	stdlog "log"
	"net"
	"net/http"
	"os"
	"strconv"
	"time"

	"mars/cmd/mars/app/fleet"
	"mars/coordinator/api"
	"mars/coordinator/broker"
	"mars/coordinator/store"
	dashboard "mars/coordinator/web"
	"mars/internal/bus"
	"mars/internal/failure"
)

// webServer is the HTTP side of `mars serve`.
type webServer struct {
	app         *app
	listener    net.Listener
	server      *http.Server
	prometheus  *api.Prometheus
	certificate []byte
	url, signIn string
}

// listenHTTP takes the port before the fleet starts, so that a taken one is refused with nothing begun.
func (a *app) listenHTTP(opts *fleet.Options) (*webServer, error) {
	security, err := a.webTLS()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", a.cfg.Server.Addr)
	if err != nil {
		return nil, failure.New(failure.Refused, "%w", err).Try("choose another address with --addr; port 0 picks a free one")
	}
	web := &webServer{app: a, listener: listener, prometheus: api.NewPrometheus(), server: &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, ErrorLog: stdlog.New(opts.Log, "", 0),
	}}
	opts.OnFinish = web.prometheus.Observe
	scheme, addr := "http", listener.Addr().(*net.TCPAddr)
	if security != nil {
		scheme, web.listener, web.certificate = "https", tls.NewListener(listener, security), security.Certificates[0].Certificate[0]
	}
	host := addr.IP.String()
	if addr.IP.IsUnspecified() {
		host = "127.0.0.1"
	}
	web.url = scheme + "://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
	return web, nil
}

// webTLS returns nil only for a loopback address, since every request carries the token.
func (a *app) webTLS() (*tls.Config, error) {
	settings := a.cfg.Server
	if settings.TLSCert != "" {
		pair, err := tls.LoadX509KeyPair(settings.TLSCert, settings.TLSKey)
		if err != nil {
			return nil, failure.New(failure.Refused, "server.tls_cert and server.tls_key: %w", err)
		}
		return &tls.Config{Certificates: []tls.Certificate{pair}, MinVersion: tls.VersionTLS12}, nil
	}
	if host, _, _ := net.SplitHostPort(settings.Addr); bus.IsLoopback(host) {
		return nil, nil
	}
	return broker.ServerTLS(a.home)
}

// serve starts to answer requests, and returns where. look queues a refresh of a repo that has changed.
func (w *webServer) serve(f *fleet.Fleet, look func(context.Context, store.Repo) error) (api.Address, error) {
	token, err := api.Token(w.app.home)
	if err != nil {
		return api.Address{}, err
	}
	server := &api.Server{
		Home: w.app.home, Config: w.app.cfg, Fleet: f, Ledger: f.Ledger, Metrics: f.Metrics, Refresh: look,
		Prometheus: w.prometheus, Dashboard: dashboard.Handler(), Token: token, Version: buildVersion(),
	}
	w.server.Handler, w.signIn = server.Handler(), api.SignInLink(w.url, token)
	go func() { _ = w.server.Serve(w.listener) }() // returns when close is called
	return api.Address{URL: w.url, Certificate: w.certificate, PID: os.Getpid()}, nil
}

func (w *webServer) close() {
	_ = w.server.Close() // the fleet has stopped, so no request can be answered anyway
	_ = w.listener.Close()
}
