package worker

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"net/url"
	"time"

	"mars/configs"
	"mars/protocol"
	"mars/worker/model"
)

// endpointKeys maps the name by which the fleet knows each of a worker's model endpoints to its key
// in this process's throttle. Heartbeats carry the pauses, so one 429 slows the jobs of every worker.
type endpointKeys map[string]string

func modelEndpoints(cfg *configs.Config, hostID string) endpointKeys {
	keys := endpointKeys{}
	for _, tier := range append([]string{""}, configs.Tiers...) {
		settings, err := cfg.ModelFor(tier)
		if err != nil {
			continue
		}
		key := model.ThrottleKey(settings.Endpoint)
		if isLoopback(settings.URL) { // the same address is another server on every host
			keys[fmt.Sprintf("%.16x", sha256.Sum256([]byte(key+hostID)))] = key
		} else {
			keys[key] = key
		}
	}
	return keys
}

func isLoopback(endpoint string) bool {
	address, err := url.Parse(endpoint)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(address.Hostname()) // a name gives the zero address
	return ip.IsLoopback() || address.Hostname() == "localhost"
}

func (keys endpointKeys) pauses(throttle *model.Throttle) protocol.Pauses {
	own, pauses := throttle.OwnPauses(), protocol.Pauses{}
	for name, key := range keys {
		pauses[name] = own[key].Milliseconds()
	}
	return pauses
}

func (keys endpointKeys) obey(throttle *model.Throttle, pauses protocol.Pauses) {
	for name, key := range keys {
		throttle.Pause(key, time.Duration(pauses[name])*time.Millisecond)
	}
}
