import { action } from "@opkit/sdk";
import { useOperation } from "@opkit/sdk/react";

/** The keys of `BRIEFS` in findings.py. */
const ANSWERS = ["Bugs only", "Everything"];

/** Starts and follows the review of one change. Several can be under way at once. */
export function Review({ id }: { id: string }) {
  const review = useOperation("review", { id });
  const progress = review.progress as { path: string; done: number; total: number } | null;

  if (!review.busy) {
    return (
      <div className="row">
        <button key="start" type="button" className="primary" onClick={action(() => review.start({ id }))}>
          Review
        </button>
        {review.error && <p role="alert">{review.error}</p>}
      </div>
    );
  }
  return (
    <div className="row">
      <p role="status" className="grow">
        {review.question ?? `Reading ${progress?.path ?? "the diff"}…`}
      </p>
      {review.question ? (
        ANSWERS.map((answer) => (
          <button
            key={answer}
            type="button"
            className="primary"
            onClick={action(() => review.answer(answer))}
          >
            {answer}
          </button>
        ))
      ) : (
        <progress aria-label="Files reviewed" value={progress?.done} max={progress?.total} />
      )}
      <button type="button" onClick={action(review.cancel)}>
        Cancel
      </button>
    </div>
  );
}
