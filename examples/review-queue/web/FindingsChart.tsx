import { Bar, BarChart, Legend, ResponsiveContainer, XAxis, YAxis } from "recharts";
import { type Change, SEVERITIES } from "./store";

const TICK = { fill: "var(--muted)", fontSize: 12 };

export default function FindingsChart({ changes }: { changes: Change[] }) {
  const rows = changes.map(({ title, findings }) => {
    const open = (findings ?? []).filter((finding) => !finding.resolved);
    const counts = SEVERITIES.map((severity) => [
      severity,
      open.filter((found) => found.severity === severity).length,
    ]);
    return { title, ...Object.fromEntries(counts) };
  });

  return (
    <ResponsiveContainer height={70 + 44 * rows.length}>
      <BarChart data={rows} layout="vertical" title="Open findings of each change, by severity">
        <XAxis type="number" allowDecimals={false} tick={TICK} stroke="var(--line)" />
        <YAxis type="category" dataKey="title" width={96} tick={TICK} stroke="var(--line)" />
        <Legend itemSorter={null} iconType="circle" iconSize={8} />
        {SEVERITIES.map((severity) => (
          <Bar
            key={severity}
            dataKey={severity}
            stackId="open"
            fill={`var(--${severity})`}
            barSize={18}
            isAnimationActive={false}
          />
        ))}
      </BarChart>
    </ResponsiveContainer>
  );
}
