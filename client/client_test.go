package client_test

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mars/client"
	"mars/internal/failure"
	"mars/internal/testenv"
)

// Dial makes no connection, so the other hosts here are only names.
func TestDialRefusesWhatCouldLeakTheToken(t *testing.T) {
	notPEM := filepath.Join(t.TempDir(), "ca.crt")
	testenv.Must(t, os.WriteFile(notPEM, []byte("text"), 0o600))
	for _, c := range []struct{ url, token, ca, says string }{
		{"http://mars.example.com", "t", "", "unencrypted"},
		{"mars.example.com:9090", "t", "", "must be a URL"},
		{"https://user:secret@mars.example.com", "t", "", "must be a URL"},
		{"https://mars.example.com", " \n", "", "MARS_TOKEN"},
		{"https://mars.example.com", "t", notPEM, "no certificate"},
	} {
		if _, err := client.Dial(c.url, c.token, c.ca); !failure.Is(err, failure.Usage) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%s: got %v, want a refusal with %q", c.url, err, c.says)
		}
	}
}

func TestAServerIsTrustedThroughItsAuthorityAndRedirectsAreNotFollowed(t *testing.T) {
	var paths []string
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		paths = append(paths, req.URL.EscapedPath()+" "+req.Header.Get("Authorization"))
		http.Redirect(w, req, "/elsewhere", http.StatusFound)
	}))
	defer server.Close()
	ca := filepath.Join(t.TempDir(), "ca.crt")
	testenv.Must(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	c, err := client.Dial(server.URL+"/mars/#/sign-in", "secret\r\n", ca)
	testenv.Must(t, err)
	if _, err := c.Repo(t.Context(), "/srv/.."); err == nil || !strings.Contains(err.Error(), "302") {
		t.Errorf("got %v, want the status", err)
	}
	if want := []string{"/mars/api/v1/repos/%2Fsrv%2F%2E%2E/info Bearer secret"}; !slices.Equal(paths, want) {
		t.Errorf("the server got %q, want %q", paths, want)
	}
}
