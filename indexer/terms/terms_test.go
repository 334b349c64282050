package terms_test

import (
	"strings"
	"testing"

	"mars/indexer/terms"
)

func TestOf(t *testing.T) {
	for text, want := range map[string]string{
		"ServeHTTPHeaders":           "serv http header servehttpheaders",
		"parseURLs_utf8":             "pars url utf8 parseurlsutf8",
		"__init__ MAX_SIZE":          "init max siz maxsize",
		"x = 0xff + 12; a.b(\xff)":   "",
		"größeÄndern":                "größ ändern größeändern",
		strings.Repeat("long", 1000): "",
	} {
		if got := strings.Join(terms.Of(text), " "); got != want {
			t.Errorf("%.30q gives %q, not %q", text, got, want)
		}
	}
}

func TestInflectionsMeet(t *testing.T) {
	for _, family := range []string{
		"parse parses parsed parsing", "map maps mapped mapping", "validate validation validated", "query queries queried",
		"match matches matching", "class classes", "status statuses", "compress compression", "add adds added", "cookie cookies",
		"embed embedded embeds", "use uses used using",
	} {
		words := strings.Fields(family)
		for _, word := range words {
			if terms.Stem(word) != terms.Stem(words[0]) {
				t.Errorf("%s gives %s, but %s gives %s", word, terms.Stem(word), words[0], terms.Stem(words[0]))
			}
		}
	}
}
