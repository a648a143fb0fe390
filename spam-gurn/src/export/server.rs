//! The other end of `library.c`, on a socket that is this process's standard input.
//!
//! A request is four 64-bit numbers: its operation, the type of its values, the count of its references, and the size of its data.
//! The references and the data follow. A reply has three: a status of FMI, and the sizes of its data and of its message. All are as
//! this machine has them in memory.

use std::io::{self, BufReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;

use spam_core::Value;

use super::instance::{Instance, Outcome};
use crate::{Registry, Report};

const OK: u64 = 0;
const WARNING: u64 = 1;
const ERROR: u64 = 3;

/// Serves one instance, until the importer frees that. The first reply says whether it could be made.
pub(crate) fn serve(resources: &Path, registry: &Registry) -> io::Result<()> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (mut requests, reply) = (BufReader::new(&socket), |outcome, warnings| reply(&socket, outcome, warnings));
    let mut instance = match Instance::open(resources, registry) {
        Ok(instance) => reply(Ok(Vec::new()), Vec::new()).map(|()| instance)?,
        Err(cause) => return reply(Err(cause), Vec::new()),
    };
    let mut header = [0; 32];
    while requests.read_exact(&mut header).is_ok() {
        let [operation, ty, count, size] = std::array::from_fn(|index| u64::from_ne_bytes(header.as_chunks().0[index]));
        let [mut references, mut data] = [Vec::new(), Vec::new()];
        requests.by_ref().take(4 * count).read_to_end(&mut references)?;
        requests.by_ref().take(size).read_to_end(&mut data)?;
        let references = references.as_chunks().0.iter().map(|&it| u32::from_ne_bytes(it) as usize);
        reply(answer(&mut instance, operation as u8, ty as u8, references, &data), instance.take_warnings())?;
    }
    Ok(())
}

fn reply(mut socket: &UnixStream, outcome: Outcome<Vec<u8>>, warnings: Vec<String>) -> io::Result<()> {
    let (status, data, message) = match outcome {
        Ok(data) => (if warnings.is_empty() { OK } else { WARNING }, data, warnings.join("\n")),
        Err(cause) => (ERROR, Vec::new(), cause.downcast_ref().map_or(cause.to_string(), Report::summary)),
    };
    let header = [status, data.len() as u64, message.len() as u64].map(u64::to_ne_bytes);
    socket.write_all(&[header.as_flattened(), &data, message.as_bytes()].concat())
}

fn answer(
    instance: &mut Instance<'_>,
    operation: u8,
    ty: u8,
    references: impl Iterator<Item = usize>,
    mut data: &[u8],
) -> Outcome<Vec<u8>> {
    let mut reply = Vec::new();
    match operation {
        b'g' => references.into_iter().try_for_each(|reference| encode(ty, &instance.get(reference)?, &mut reply))?,
        b's' => references.into_iter().try_for_each(|reference| instance.set(reference, decode(ty, &mut data)?))?,
        b't' => instance.start_at(f64::from_ne_bytes(take(&mut data)?))?,
        b'i' => instance.end_initialisation()?,
        b'd' => {
            let (time, has_ended) =
                instance.step(f64::from_ne_bytes(take(&mut data)?), f64::from_ne_bytes(take(&mut data)?))?;
            reply.extend([time.as_secs_f64(), has_ended.into()].into_iter().flat_map(f64::to_ne_bytes));
        }
        b'r' => instance.reset(),
        b'w' => reply = instance.save()?,
        b'l' => instance.restore(data)?,
        _ => return Err("the library asks for what its command does not know".into()),
    }
    Ok(reply)
}

fn take<const N: usize>(data: &mut &[u8]) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    data.read_exact(&mut bytes).map(|()| bytes)
}

/// The types are `double`, `int64_t`, `int`, `bool`, an `int` as a flag, and a C string.
fn decode(ty: u8, data: &mut &[u8]) -> Outcome<Value> {
    Ok(match ty {
        b'd' => Value::Real(f64::from_ne_bytes(take(data)?)),
        b'q' => Value::Integer(i64::from_ne_bytes(take(data)?)),
        b'i' => Value::Integer(i32::from_ne_bytes(take(data)?).into()),
        b'b' => Value::Flag(take(data)? != [0]),
        b'B' => Value::Flag(take(data)? != [0; 4]),
        _ => {
            let text = std::ffi::CStr::from_bytes_until_nul(data)?;
            *data = &data[text.count_bytes() + 1..];
            Value::Text(text.to_str()?.into())
        }
    })
}

fn encode(ty: u8, value: &Value, reply: &mut Vec<u8>) -> Outcome {
    match (ty, value) {
        (b'd', Value::Real(real)) => reply.extend(real.to_ne_bytes()),
        (b'q', Value::Integer(integer)) => reply.extend(integer.to_ne_bytes()),
        (b'i', &Value::Integer(integer)) => {
            reply.extend(i32::try_from(integer).map_err(|_| format!("{integer} is too large for FMI 2"))?.to_ne_bytes())
        }
        (b'b', &Value::Flag(flag)) => reply.push(flag.into()),
        (b'B', &Value::Flag(flag)) => reply.extend(i32::from(flag).to_ne_bytes()),
        (b's', Value::Text(text)) => reply.extend(text.bytes().filter(|&byte| byte != 0).chain([0])),
        _ => return Err(format!("a variable of type {} is asked for as another", value.ty()).into()),
    }
    Ok(())
}
