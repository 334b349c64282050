package forge

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"

	"mars/configs"
)

// maxWebhookBytes is far above what an issue, a comment or a review makes a forge send.
const maxWebhookBytes = 2 << 20

// Webhook receives the forges' webhooks, and calls changed with the repo that one is about. Nothing else is taken
// from the message: mars then looks at the forge as it does when it polls, so a replayed or lost message does no harm.
func (servers Servers) Webhook(changed func(Repo)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxWebhookBytes))
		if err != nil {
			http.Error(w, "the message is cut short or larger than 2 MB", http.StatusRequestEntityTooLarge)
			return
		}
		var senders Servers
		for _, s := range servers {
			if s.signed(r.Header, body) {
				senders = append(senders, s)
			}
		}
		if len(senders) == 0 {
			http.Error(w, "the signature matches no forge's webhook_secret_env", http.StatusUnauthorized)
			return
		}
		var message struct {
			Repository struct {
				FullName string `json:"full_name"`
			} `json:"repository"`
			Project struct {
				Path string `json:"path_with_namespace"`
			} `json:"project"`
		}
		if err := json.Unmarshal(body, &message); err != nil {
			http.Error(w, "set the webhook's content type to application/json", http.StatusBadRequest)
			return
		}
		for _, s := range senders {
			changed(Repo{s, cmp.Or(message.Repository.FullName, message.Project.Path)})
		}
		w.WriteHeader(http.StatusNoContent)
	})
}

// signed reports whether a message comes from this forge. GitLab sends the secret itself, and the others sign with it.
func (s *Server) signed(header http.Header, body []byte) bool {
	secret := s.Settings.WebhookSecret
	if s.Settings.Kind == configs.GitLab {
		return secret != "" && hmac.Equal([]byte(header.Get("X-Gitlab-Token")), []byte(secret))
	}
	return secret != "" && hmac.Equal([]byte(header.Get("X-Hub-Signature-256")), []byte(Signature(secret, body)))
}

// Signature signs a webhook's body as GitHub and Gitea do.
func Signature(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return "sha256=" + hex.EncodeToString(mac.Sum(nil))
}
