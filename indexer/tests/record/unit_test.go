package record

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"mars/internal/testenv"
)

func TestKeepsResult(t *testing.T) {
	for text, want := range map[string]bool{
		"def f():\n global x\n x = load()":                                                true,
		"def f(self):\n if self._x is None:\n  self._x = load()":                          true,
		"def f(cls):\n if not hasattr(cls, '_x'):\n  cls._x = load()":                     true,
		"def f(k):\n if k not in TABLE:\n  TABLE[k] = load(k)":                            true,
		"def f(k):\n try:\n  return TABLE[k]\n except KeyError:\n  v = TABLE[k] = load()": true,
		"def f(k):\n v = TABLE.get(k)\n if v is None:\n  TABLE.setdefault(k, load())":     true,
		"def f():\n v = cache.get('k')\n if v is None:\n  cache.set('k', load())":         true,
		"def f(self):\n self.x = load()":                                                  false,
		"def f(self):\n if self.state == 'up':\n  self.state = 'down'":                    false,
		"def f(request):\n if 'k' not in request.session:\n  request.session['k'] = 1":    false,
		"def f(k):\n seen = {}\n if k not in seen:\n  seen[k] = 1":                        false,
		"def f():\n if not debug:\n  run(debug=1)":                                        false,
	} {
		lines := strings.Split(text, "\n")
		if got := keepsResult(lines[:1], lines[1:]); got != want {
			t.Errorf("got %t for\n%s", got, text)
		}
	}
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	encode := func(rec Recording) []byte {
		packed, err := rec.Encode()
		testenv.Must(t, err)
		return packed
	}
	good := encode(Recording{Version: formatVersion, Sets: []testSet{nil}})
	if _, err := Decode(bytes.NewReader(good)); err != nil {
		t.Fatal(err)
	}
	for want, packed := range map[string][]byte{
		"not a file that":  []byte("{}"),
		"cut short":        good[:len(good)-4],
		"another version":  encode(Recording{Version: formatVersion + 1}),
		"not that of a re": encode(Recording{Version: formatVersion, Sets: []testSet{nil}, Files: map[string]*File{"a": {Readers: 1}}}),
	} {
		if _, err := Decode(bytes.NewReader(packed)); !errors.Is(err, ErrUnusable) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
