package acp

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"mars/configs"
	"mars/worker/agent"
	"mars/worker/model"
)

// maxRequestBytes is also the limit of Anthropic's API.
const maxRequestBytes = 32 << 20

// modelCalls lists the only requests that leave the sandbox. Many servers speak all three APIs, so
// the agent's choice of path decides the API, and model.api does not.
var modelCalls = map[string]configs.API{
	"/v1/chat/completions": configs.APIChat, "/v1/responses": configs.APIResponses, "/v1/messages": configs.APIAnthropic,
}

// relay is the HTTP server that an agent takes for its model's endpoint.
type relay struct {
	// run ends with the run. token is what the agent has in place of a key: it is worth nothing
	// elsewhere, and keeps other users of the host from the relay when there is no sandbox.
	run      context.Context
	token    string
	model    string
	clients  map[configs.API]*model.Client
	progress *progress
	// oneAtATime is held for each call of a job with a budget, so that the job overspends by one call at most.
	oneAtATime sync.Mutex
}

func newRelay(run context.Context, token string, settings configs.Model, progress *progress) *relay {
	r := &relay{run: run, token: token, model: settings.Name, clients: map[configs.API]*model.Client{}, progress: progress}
	for _, api := range modelCalls {
		settings.API = api
		r.clients[api] = model.New(settings)
		progress.job.Meter.Watch(r.clients[api])
	}
	return r
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	api, isModelCall := modelCalls[req.URL.Path]
	switch {
	case !isModelCall || req.Method != http.MethodPost:
		refuse(w, http.StatusNotFound, "mars relays only model calls")
		return
	case !r.isToken(req.Header.Get("X-Api-Key")) && !r.isToken(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")):
		refuse(w, http.StatusUnauthorized, "send the key that mars gave to the agent")
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, req.Body, maxRequestBytes))
	if err != nil {
		refuse(w, http.StatusRequestEntityTooLarge, err.Error())
		return
	}
	checked, err := checkRequest(body, api, r.model)
	if err != nil {
		r.progress.job.Meter.Notice("the relay refused a model call", err.Error())
		refuse(w, http.StatusBadRequest, "mars does not relay this call: "+err.Error())
		return
	}
	answer, ok := r.forward(api, req.Header, checked)
	if !ok {
		<-req.Context().Done() // an error would make the agent try again, or apologise, while it is being stopped
		return
	}
	w.Header().Set("Content-Type", answer.ContentType)
	w.WriteHeader(answer.Status)
	_, _ = io.WriteString(w, answer.Body) // the call is counted whether or not the agent is still there
}

func (r *relay) isToken(sent string) bool {
	return subtle.ConstantTimeCompare([]byte(sent), []byte(r.token)) == 1
}

// forward returns false if the run is over. A call goes on when the agent hangs up, so that it is counted in full.
func (r *relay) forward(api configs.API, from http.Header, checked checkedRequest) (model.Forwarded, bool) {
	if limits := r.progress.job.Meter.Limits; limits.MicroUSD > 0 || limits.Tokens > 0 {
		r.oneAtATime.Lock()
		defer r.oneAtATime.Unlock()
	}
	if !r.progress.admitCall() {
		return model.Forwarded{}, false
	}
	header := http.Header{}
	if betas := from.Values("Anthropic-Beta"); betas != nil {
		header["Anthropic-Beta"] = betas
	}
	answer, err := r.clients[api].Forward(r.run, header, checked.body)
	switch fault, isFault := errors.AsType[*model.Error](err); {
	case isFault:
		r.progress.callFailed(fault, checked.offersTools)
	case err != nil: // the run has ended, or answers that broke off have used up the budget
		r.progress.stop(r.progress.job.Meter.Check(0))
		return answer, false
	default:
		if reply := &answer.Reply; reply.Usage.PromptTokens == 0 {
			reply.Usage = agent.EstimateUsage(len(checked.body), reply.Message)
		}
		r.progress.countCall(answer.Reply, checked.offersTools)
	}
	return answer, !r.progress.isStopped()
}

// refuse writes an error in a form that the clients of all three APIs read.
func refuse(w http.ResponseWriter, status int, message string) {
	text, _ := json.Marshal(message) // a string
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprintf(w, `{"type":"error","error":{"type":"invalid_request_error","message":%s}}`, text)
}
