use tokio::io::{AsyncReadExt, AsyncWriteExt, Result};
use tokio::net::{TcpSocket, TcpStream};

async fn echo(mut stream: TcpStream) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut buffer = Vec::with_capacity(16384);
    while stream.read_buf(&mut buffer).await? != 0 {
        stream.write_all(&buffer).await?;
        buffer.clear();
    }
    Ok(())
}

pub async fn serve() -> u64 {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let listener = socket.listen(libc::SOMAXCONN as u32).unwrap();
    println!("{}", listener.local_addr().unwrap().port());
    loop {
        tokio::spawn(echo(listener.accept().await.unwrap().0));
    }
}
