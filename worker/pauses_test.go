package worker

import (
	"testing"
	"time"

	"mars/configs"
	"mars/internal/modeltest"
	"mars/worker/model"
)

func TestAPauseReachesOnlyWorkersOfTheSameEndpointAndKey(t *testing.T) {
	configured := func(key string, server *modeltest.Server) *configs.Config {
		cfg := configs.Default()
		cfg.Model.URL, cfg.Model.APIKey, cfg.Model.Retries, cfg.Model.MaxWait = server.URL, key, 0, 0
		return cfg
	}
	server := modeltest.Script(t, modeltest.Status(429, "{}", "Retry-After", "100"))
	limited := configured("one", server)
	if _, err := model.New(limited.Model).Complete(t.Context(), model.Request{}); err == nil {
		t.Fatal("the endpoint took the request")
	}
	pauses := modelEndpoints(limited, "host").pauses(model.SharedThrottle)
	for name, other := range map[string]struct {
		cfg    *configs.Config
		host   string
		paused bool
	}{
		"the same":                  {limited, "host", true},
		"another key":               {configured("two", server), "host", false},
		"another host's own server": {limited, "elsewhere", false},
	} {
		throttle, keys := model.NewThrottle(), modelEndpoints(other.cfg, other.host)
		keys.obey(throttle, pauses)
		if left := throttle.Left(model.ThrottleKey(other.cfg.Model.Endpoint)); (left > time.Second) != other.paused {
			t.Errorf("%s waits for %s", name, left)
		}
		for _, millis := range keys.pauses(throttle) {
			if millis != 0 {
				t.Errorf("%s passes on a pause that is not its own", name)
			}
		}
	}
}
