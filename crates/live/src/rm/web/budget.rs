//! Bounds the memory that answers take, however many clients ask and however slowly they read.

use std::sync::Arc;

use axum::body::{Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::unavailable;
use crate::limits::{SMALL_ANSWER_BYTES, UNREAD_ANSWER_BYTES};

const RENDERED_AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Budget {
    renderers: Arc<Semaphore>,
    unread_bytes: Arc<Semaphore>,
}

/// An answer, which gives its bytes back to the budget when the last of them has been sent.
struct Unread {
    answer: Bytes,
    _bytes: OwnedSemaphorePermit,
}

impl AsRef<[u8]> for Unread {
    fn as_ref(&self) -> &[u8] {
        &self.answer
    }
}

impl Budget {
    pub fn new() -> Budget {
        let [renderers, unread_bytes] = [RENDERED_AT_ONCE, UNREAD_ANSWER_BYTES].map(Semaphore::new).map(Arc::new);
        Budget { renderers, unread_bytes }
    }

    async fn charge(&self, response: Response) -> Response {
        let (head, body) = response.into_parts();
        let answer = to_bytes(body, usize::MAX).await.expect("an answer is rendered into memory");
        if answer.len() <= SMALL_ANSWER_BYTES {
            return Response::from_parts(head, answer.into());
        }
        match self.unread_bytes.clone().try_acquire_many_owned(answer.len().min(UNREAD_ANSWER_BYTES) as u32) {
            Ok(_bytes) => Response::from_parts(head, Bytes::from_owner(Unread { answer, _bytes }).into()),
            Err(_) => unavailable(format!(
                "the cluster holds its limit of {} MiB of answers that clients have not read; try later",
                UNREAD_ANSWER_BYTES >> 20
            )),
        }
    }
}

pub async fn within(State(budget): State<Budget>, request: Request, next: Next) -> Response {
    let renderer = budget.renderers.clone().acquire_owned().await;
    // A task of its own, since rendering goes on even if the client hangs up.
    let answer = tokio::spawn(async move {
        let _renderer = renderer;
        budget.charge(next.run(request).await).await
    });
    answer.await.expect("rendering does not panic")
}
