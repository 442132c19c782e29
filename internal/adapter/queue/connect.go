package queue

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// Connection is a link to JetStream that reconnects for ever.
type Connection struct {
	JetStream jetstream.JetStream
	// Room, for an embedded server, fails while its disk is nearly full.
	Room func() error
	// Scrub, for an embedded server, rewrites its files so that they hold no deleted message.
	Scrub func(context.Context) error
	stop  func() error
}

// Close ends the link, and the server if it is embedded.
func (c *Connection) Close() { _ = c.Finish() }

// Finish is Close, and returns an error unless all that was written is on the disk. It is safe to repeat.
func (c *Connection) Finish() error {
	// Acknowledgements may still be in the client's buffer.
	_ = c.JetStream.Conn().FlushTimeout(time.Second)
	c.JetStream.Conn().Close()
	if c.stop == nil {
		return nil
	}
	return c.stop()
}

// Remote says how to reach an external server.
type Remote struct {
	URL string
	// User and Password may be in the URL instead.
	User, Password string
	// CAFile, if set, demands TLS and holds the certificates to trust.
	CAFile string
}

// Connect links to an external server. It does not wait for one that is still starting.
func Connect(remote Remote, log *zap.Logger) (*Connection, error) {
	if err := checkAddresses(remote.URL); err != nil {
		return nil, err
	}
	options := []nats.Option{nats.RetryOnFailedConnect(true), nats.UserInfo(remote.User, remote.Password)}
	if remote.User != "" {
		// So that a server can keep one user from reading another's replies.
		options = append(options, nats.CustomInboxPrefix("_INBOX_"+remote.User))
	}
	if remote.CAFile != "" {
		options = append(options, nats.RootCAs(remote.CAFile))
	}
	return connect(remote.URL, log, options...)
}

var errBadAddress = errors.New("want addresses such as nats://host:4222; " +
	"put a password that has punctuation in ASSAY_NATS_PASSWORD, or percent-encode it")

// checkAddresses finds a mistake before the client does, whose error would quote the password.
func checkAddresses(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		address, err := url.Parse(text)
		if err != nil {
			return errBadAddress
		}
		// An unescaped /, ? or # ends the host early, and the password's start would be taken for one.
		if strings.Contains(address.Path+address.RawQuery+address.Fragment, "@") {
			return errBadAddress
		}
	}
	return nil
}

func connect(addresses string, log *zap.Logger, options ...nats.Option) (*Connection, error) {
	conn, err := nats.Connect(addresses, append(options,
		nats.Name("assay"), nats.MaxReconnects(-1), nats.ReconnectWait(500*time.Millisecond),
		// A cut that sends no reset would otherwise go unnoticed for minutes.
		nats.PingInterval(10*time.Second),
		// Without a buffer, a publish that has failed is not sent later.
		nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", zap.Error(err))
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS again") }),
		nats.ErrorHandler(
			func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", zap.Error(err)) },
		),
	)...)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS: %w", err)
	}
	js, err := jetstream.New(conn)
	if err != nil {
		conn.Close()
		return nil, err
	}
	return &Connection{JetStream: js}, nil
}
