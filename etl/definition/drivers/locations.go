package drivers

import (
	"github.com/flatfeed/flatfeed/etl/definition"
	"github.com/flatfeed/flatfeed/source"
	"github.com/flatfeed/flatfeed/source/azure"
	"github.com/flatfeed/flatfeed/source/ftp"
	"github.com/flatfeed/flatfeed/source/gcs"
	"github.com/flatfeed/flatfeed/source/s3"
	"github.com/flatfeed/flatfeed/source/sftp"
	"github.com/flatfeed/flatfeed/source/web"
)

func openSFTP(r definition.Remote) (source.Remote, error) {
	return sftp.Open(r.URL, sftp.Config{
		KeyFile:    r.Path("key_file"),
		Passphrase: r.Text("passphrase"),
		HostKey:    r.Text("host_key"),
		KnownHosts: r.Path("known_hosts"),
	})
}

func openFTP(r definition.Remote) (source.Remote, error) {
	return ftp.Open(r.URL, ftp.Config{
		CAFile:      r.Path("ca_file"),
		ImplicitTLS: r.Flag("implicit_tls", false),
	})
}

func openS3(r definition.Remote) (source.Remote, error) {
	return s3.Open(r.URL, s3.Config{
		Region:     r.Text("region"),
		Endpoint:   r.Text("endpoint"),
		RoleARN:    r.Text("role_arn"),
		ExternalID: r.Text("external_id"),
	})
}

func openAzure(r definition.Remote) (source.Remote, error) {
	return azure.Open(r.URL, azure.Config{
		ConnectionString: r.Text("connection_string"),
		Account:          r.Text("account"),
	})
}

func openGCS(r definition.Remote) (source.Remote, error) {
	return gcs.Open(r.URL, gcs.Config{
		CredentialsFile: r.Path("credentials_file"),
		Endpoint:        r.Text("endpoint"),
	})
}

func openWeb(r definition.Remote) (source.Remote, error) {
	return web.Open(r.URL, web.Config{
		Headers: r.Map("headers"),
		CAFile:  r.Path("ca_file"),
	})
}
