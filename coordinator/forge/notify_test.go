package forge_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"mars/configs"
	"mars/coordinator/forge"
	"mars/internal/testenv"
	"mars/protocol"
)

func TestNotifications(t *testing.T) {
	var events []string
	status := http.StatusOK
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var message forge.Notification
		if json.Unmarshal(body, &message) != nil || r.Header.Get("X-Mars-Signature-256") != forge.Signature("key", body) ||
			!strings.Contains(message.Text, "&lt;!channel&gt;") || message.Workflow.Detail != nil {
			t.Errorf("got %s with %v", body, r.Header)
		}
		events = append(events, message.Event)
		w.WriteHeader(status)
	}))
	notifier := forge.Notifier{Settings: configs.Notify{URL: receiver.URL + "/hunter2", SecretEnv: "KEY", Secret: "key"}}
	notify := func(state protocol.WorkflowState, status string, age time.Duration) error {
		return notifier.Notify(t.Context(), protocol.Workflow{
			Title: "<!channel>", State: state, Status: status, UpdatedAt: time.Now().Add(-age), Detail: json.RawMessage("{}"),
		})
	}
	testenv.Must(t, notify(protocol.WorkflowRunning, "running", 0))
	testenv.Must(t, notify(protocol.WorkflowRunning, forge.NeedsInput, 0))
	testenv.Must(t, notify(protocol.WorkflowPaused, "running", 0))
	testenv.Must(t, notify(protocol.WorkflowFailed, "failed", 0))
	same(t, "the events", events, []string{"needs_input", "needs_input", "ended"})

	status = http.StatusNotFound
	same(t, "whether a refusal is tried again", notify(protocol.WorkflowFailed, "", 0) != nil, false)
	status = http.StatusBadGateway
	same(t, "whether an outage is tried again", notify(protocol.WorkflowFailed, "", 0) != nil, true)
	same(t, "whether a long outage is tried again", notify(protocol.WorkflowFailed, "", time.Hour) != nil, false)
	receiver.Close()
	if err := notify(protocol.WorkflowFailed, "", 0); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a receiver that is down gave %v", err)
	}
}
