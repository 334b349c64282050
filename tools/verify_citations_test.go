package tools

import (
	"fmt"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func TestVerifyCitations(t *testing.T) {
	s := observerSession(t, testenv.Repo(t, twoCloses))
	testenv.Write(t, s.Root, map[string]string{"notes: old.txt": "\uFEFFfirst\r\na::b\r\nlast", ".env": "TOKEN=x\n"})
	for claim, want := range map[string]string{
		"m.go:16":                "ok",
		" ./m.go:5:Close() ":     "ok",
		"m.go:10-12:Use":         "ok",
		"m.go:5:File.Close":      "ok",
		"m.go:12:File.Close":     "ok",
		"notes: old.txt:1:first": "ok",
		"notes: old.txt:2:a::b":  "ok",
		"notes: old.txt:3:last":  "ok",
		"m.go:17":                "no_line",
		"m.go:0":                 "no_line",
		"m.go:16:Use":            "no_symbol 11",
		"m.go:5:Clos":            "no_symbol",
		"m.go:9:File.Close":      "no_symbol",
		"m.go:13:File.Close":     "unconfirmed",
		"gone.go:1":              "no_file",
		"../m.go:1":              "unreadable",
		".env:1:TOKEN":           "unreadable",
		"m.go":                   "malformed",
		"m.go:5:16":              "malformed",
		"m.go:5-4":               "malformed",
	} {
		r := mustCall(t, s, "verify_citations", fmt.Sprintf(`{"citations": [%q]}`, claim)).Result.(verifyCitationsResult)
		c := r.Results[0]
		if got := strings.TrimSuffix(fmt.Sprint(c.Verdict, " ", c.NearestLine), " 0"); got != want || c.Valid != (want == "ok") || c.Valid != (r.Valid == 1) {
			t.Errorf("%s: got %+v, want %s", claim, c, want)
		}
	}
	wantError(t, s, "verify_citations", `{"citations": [`+strings.Repeat(`"m.go:1",`, maxCitations)+`"m.go:1"]}`, "the limit is 500")
}
