// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// The panel of partitions. The one that is open has its members marked on the map.
import { h } from "preact";
import type { Answers } from "./api";
import { live, state, update } from "./store";
import { Button, NoAnswer, Place, Remark, Row } from "./widgets";
import { pkey, whole } from "./words";

const mostListed = 100;

/** The revision covers every port's P_Keys. */
export function livePartitions(): { value?: Answers["partitions"]; error?: string } {
  return live("partitions", {}, state.revision);
}

function Members({ title, ports }: { title: string; ports: string[] }): JSX.Element {
  return (
    <div hidden={ports.length === 0}>
      <h3>{title}</h3>
      <Row>
        {ports.slice(0, mostListed).map((port) => (
          <Place name={port} />
        ))}
        {ports.length > mostListed && "\u2026"}
      </Row>
    </div>
  );
}

export function PartitionsPanel(): JSX.Element {
  const { value, error } = livePartitions();
  return (
    <div>
      <Remark>
        Two ports can talk if they share a partition, and one of them is a full member.
      </Remark>
      {value === undefined && <NoAnswer error={error} />}
      {value?.partitions.map(({ pkey: key, full, limited }) => {
        const isOpen = key === state.partition;
        return (
          <div class="partition">
            <Button
              isPressed={isOpen}
              press={() => {
                update({ partition: isOpen ? undefined : key });
              }}
            >
              {`${pkey(key)}${key === 0x7fff ? ", the default" : ""}: ${whole(full.length)} full, ${whole(limited.length)} limited`}
            </Button>
            {isOpen && [
              <Members title="Full" ports={full} />,
              <Members title="Limited" ports={limited} />,
            ]}
          </div>
        );
      })}
    </div>
  );
}
