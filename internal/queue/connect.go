package queue

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"
)

// Recovering a large store after a crash takes a while.
const startTimeout = 2 * time.Minute

// Connection is a link to JetStream that reconnects for ever.
type Connection struct {
	JetStream jetstream.JetStream
	stop      func()
}

// Close ends the link, and the server if it is embedded.
func (c *Connection) Close() {
	// Acknowledgements may still be in the client's buffer.
	_ = c.JetStream.Conn().FlushTimeout(time.Second)
	c.JetStream.Conn().Close()
	if c.stop != nil {
		c.stop()
	}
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

func connect(url string, log *zap.Logger, options ...nats.Option) (*Connection, error) {
	conn, err := nats.Connect(url, append(options,
		nats.Name("assay"), nats.MaxReconnects(-1), nats.ReconnectWait(500*time.Millisecond),
		// A cut that sends no reset would otherwise go unnoticed for minutes.
		nats.PingInterval(10*time.Second),
		// Without a buffer a publish fails at once, so a 503 means that nothing was stored.
		nats.ReconnectBufSize(-1), nats.IgnoreAuthErrorAbort(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", zap.Error(err))
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", zap.Error(err)) }),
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

// Embed starts a server inside this process that keeps its state in dir and opens no port.
func Embed(dir string, log *zap.Logger) (*Connection, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Two servers on one folder would corrupt it.
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrInUse)
	}
	embedded, err := server.NewServer(&server.Options{
		ServerName: "assay", JetStream: true, StoreDir: dir, DontListen: true, NoSigs: true,
		// The default is to sync every two minutes, which loses acknowledged events in a power cut.
		SyncAlways: true,
	})
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	stop := func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
		_ = lock.Unlock()
	}
	serverLog := &serverLog{log: log.Named("nats").Sugar(), fatal: make(chan error, 1)}
	embedded.SetLogger(serverLog, false, false)
	embedded.Start()
	select {
	case err := <-serverLog.fatal:
		stop()
		return nil, fmt.Errorf("start the embedded NATS server: %w", err)
	default:
	}
	if !embedded.ReadyForConnections(startTimeout) {
		stop()
		return nil, errors.New("the embedded NATS server did not start in time")
	}
	connection, err := connect("", log, nats.InProcessServer(embedded))
	if err != nil {
		stop()
		return nil, err
	}
	closeSocket, err := serveSocket(dir, embedded)
	if err != nil {
		log.Warn("commands such as `assay runs` cannot reach this process", zap.Error(err))
		closeSocket = func() {}
	}
	connection.stop = func() {
		closeSocket()
		stop()
	}
	return connection, nil
}

// serverLog passes on the embedded server's trouble, and keeps its banner out of sight.
type serverLog struct {
	log   *zap.SugaredLogger
	fatal chan error
}

func (l *serverLog) Noticef(format string, args ...any) { l.log.Debugf(format, args...) }
func (l *serverLog) Debugf(format string, args ...any)  { l.log.Debugf(format, args...) }
func (l *serverLog) Tracef(string, ...any)              {}
func (l *serverLog) Warnf(format string, args ...any)   { l.log.Warnf(format, args...) }
func (l *serverLog) Errorf(format string, args ...any)  { l.log.Errorf(format, args...) }

func (l *serverLog) Fatalf(format string, args ...any) {
	l.log.Errorf(format, args...)
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
	}
}
