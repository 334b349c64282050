package nominal

import (
	"fmt"
	"strings"
	"testing"
)

func TestSignaturesInheritWithTheirArguments(t *testing.T) {
	types := parseSignatures("# Comment.\r\nEach<T>\r\n\tfor = T\r\nTable<K, V> : Each<(K, V)>\r\nfinal Counts<K> : Table<K, int>\r\n")
	counts := types["Counts"]
	if len(counts.ancestors) != 2 || !counts.final {
		t.Fatalf("got %+v", counts)
	}
	if each := counts.ancestors[1]; !each.is("Each") || each.arg(0).arg(0).name != counts.params[0] || !each.arg(0).arg(1).is("int") {
		t.Errorf("got the ancestor %+v, want Each<(K, int)>", each)
	}
}

func TestSignaturesNameTheirMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"List : Each":          "Each is not declared above",
		"List\nList":           "List is declared twice",
		"List\n\tget":          `found "", not "="`,
		"List\n\tget = Box<":   "it ends too soon",
		"List\n\tget = int 12": `found "12", not ""`,
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("%q: got %s, want %s", text, got, want)
				}
			}()
			parseSignatures(text)
		}()
	}
}
