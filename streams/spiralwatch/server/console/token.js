// The operator's token. Open tabs hand it to each other, so that it need never be put in lasting storage.

const tabs = new BroadcastChannel("token");

export const token = {
  get: () => sessionStorage.getItem("token"),
  set: (value) => sessionStorage.setItem("token", value),
  forget: () => sessionStorage.removeItem("token"),
  /** Offers it to the tabs that have none. */
  share: () => token.get() && tabs.postMessage({ have: token.get() }),
  askOtherTabs: () => tabs.postMessage({ want: true }),
};

export function signOut() {
  tabs.postMessage({ signOut: true });
  leave();
}

export function whenTokenArrives(then) {
  tabs.onmessage = ({ data }) => {
    if (data.want) token.share();
    else if (data.signOut) leave();
    else if (!token.get()) then(token.set(data.have));
  };
}

function leave() {
  token.forget();
  location.reload();
}
