package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"mars/configs"
	"mars/internal/plain"
	"mars/protocol"
)

// NeedsInput is the status of a running workflow that waits for a person's answer.
const NeedsInput = string(protocol.OutcomeNeedsInput)

const (
	notifyTimeout = 10 * time.Second
	// notifyPatience is how long after a change a receiver that is down is tried again.
	notifyPatience = 15 * time.Minute
)

// Notifier calls the operator's webhook when a workflow ends or needs input.
type Notifier struct {
	Settings configs.Notify
	Log      zerolog.Logger
}

// Notification is the webhook's body. Slack shows Text and ignores the rest.
type Notification struct {
	Text  string `json:"text"`
	Event string `json:"event"` // ended or needs_input
	// Workflow lacks its detail.
	Workflow protocol.Workflow `json:"workflow"`
}

// slackEscapes keep a title from mentioning a channel or hiding a link.
var slackEscapes = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@"+wordJoiner)

// Notify is told of every change of a workflow. It returns an error only if the call is worth making again.
func (n Notifier) Notify(ctx context.Context, w protocol.Workflow) error {
	message := Notification{Event: "ended", Workflow: w}
	if w.State == protocol.WorkflowPaused || w.State == protocol.WorkflowRunning && w.Status == NeedsInput {
		message.Event = NeedsInput
	} else if !w.State.Final() {
		return nil
	}
	if n.Settings.URL == "" {
		return nil
	}
	message.Workflow.Detail = nil
	text, _ := plain.Cut(plain.Line(fmt.Sprintf("mars: %s “%.200s” is %s: %s", w.Kind, w.Title, standing(w), w.Reason)), 1000)
	message.Text = strings.TrimSpace(slackEscapes.Replace(strings.TrimSuffix(text, ":") + " " + w.URL))
	retry, err := n.send(ctx, message)
	if err != nil && (!retry || time.Since(w.UpdatedAt) > notifyPatience) {
		n.Log.Warn().Err(err).Str("workflow", w.ID).Msg("gave up on a notification")
		return nil
	}
	return err
}

func standing(w protocol.Workflow) string {
	switch {
	case w.State == protocol.WorkflowPaused:
		return "paused"
	case w.State.Final():
		return "over (" + cmp.Or(w.Status, string(w.State)) + ")"
	}
	return "waiting for an answer"
}

// send keeps the URL out of its errors, since a Slack URL is itself the secret.
func (n Notifier) send(ctx context.Context, message Notification) (retry bool, err error) {
	if n.Settings.SecretEnv != "" && n.Settings.Secret == "" {
		return false, fmt.Errorf("the variable %s, which notify.secret_env names, is empty", n.Settings.SecretEnv)
	}
	body, err := json.Marshal(message)
	if err != nil {
		return false, err
	}
	// A command that runs its own workflow exits as soon as that ends, and must not cut this call short.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, n.Settings.URL, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("notify.url is not a URL")
	}
	req.Header.Set("Content-Type", "application/json")
	if n.Settings.Secret != "" {
		req.Header.Set("X-Mars-Signature-256", Signature(n.Settings.Secret, body))
	}
	resp, err := httpClient.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	if err != nil {
		return true, fmt.Errorf("call notify.url: %w", err)
	}
	defer resp.Body.Close()
	if resp.StatusCode < http.StatusMultipleChoices {
		return false, nil
	}
	retry = resp.StatusCode >= http.StatusInternalServerError || resp.StatusCode == http.StatusTooManyRequests
	return retry, fmt.Errorf("notify.url answered %s", resp.Status)
}
