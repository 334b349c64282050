package credential

import (
	"strings"
	"testing"
)

func TestNames(t *testing.T) {
	for want, names := range map[bool]string{
		true: `.env a/.ENV.local .env-prod prod.env _netrc a/id_ed25519_sk secrets secret.yml .credentials.json service-account-1.json
			a/tls.key terraform.tfstate.backup .kube/config /a/.docker/config.json`,
		false: `.env.example a.pem.sample .environment .env/pyvenv.cfg env secrets.go secrets/main.go key a.keys id_rsa.pub service.json
			kube/config config.json`,
	} {
		for name := range strings.FieldsSeq(names) {
			if Likely(name, nil) != want {
				t.Errorf("Likely(%q) is not %v", name, want)
			}
		}
	}
}
